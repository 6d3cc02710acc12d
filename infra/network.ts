import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';

/** Where the functions and the database live: private subnets with a route out, to models, tools and AWS's own APIs. */
export class Network extends Construct {
  readonly vpc: ec2.IVpc;
  readonly subnets: ec2.SubnetSelection = { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS };
  /** The security group of every function. */
  readonly functions: ec2.ISecurityGroup;

  constructor(scope: Construct, id: string, props: { vpc?: ec2.IVpc }) {
    super(scope, id);
    this.vpc = props.vpc ?? new ec2.Vpc(this, 'Vpc', { maxAzs: 2, natGateways: 1 });
    this.functions = new ec2.SecurityGroup(this, 'Functions', { vpc: this.vpc });
  }
}
