import * as ec2 from 'aws-cdk-lib/aws-ec2';
import { Construct } from 'constructs';

export interface NetworkOptions {
  /** By default a new one is made, with one NAT gateway. */
  vpc?: ec2.IVpc;
  /** They need a route out, and two zones. By default, the VPC's private subnets with egress. */
  vpcSubnets?: ec2.SubnetSelection;
}

/** Where the functions and the database live: private subnets with a route out, to models, tools and AWS's own APIs. */
export class Network extends Construct {
  readonly vpc: ec2.IVpc;
  readonly subnets: ec2.SubnetSelection;
  /** The security group of every function. */
  readonly functions: ec2.ISecurityGroup;

  constructor(scope: Construct, id: string, props: NetworkOptions) {
    super(scope, id);
    this.vpc = props.vpc ?? new ec2.Vpc(this, 'Vpc', { maxAzs: 2, natGateways: 1 });
    this.subnets = props.vpcSubnets ?? { subnetType: ec2.SubnetType.PRIVATE_WITH_EGRESS };
    this.functions = new ec2.SecurityGroup(this, 'Functions', { vpc: this.vpc });
  }
}
