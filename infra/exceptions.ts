import { Validations } from 'aws-cdk-lib';
import type { IConstruct } from 'constructs';
import { BundledFunction } from './function.ts';
import type { Percolate } from './percolate.ts';

const SECRETS = 'arn:<AWS::Partition>:secretsmanager:<AWS::Region>:<AWS::AccountId>:secret';
const CHECKS_CALLERS = 'The api function checks every key and token, and Postgres every permission.';

/** Where a deployment departs from cdk-nag's AwsSolutions rules, and why. Each stands on the narrowest part that it can. */
export function acknowledgeExceptions({ node, secrets, functions, gateway }: Percolate): void {
  const part = (parent: string, id: string): IConstruct | undefined => node.tryFindChild(parent)?.node.tryFindChild(id);
  const lambdas = node.findAll().filter((child) => child instanceof BundledFunction);

  except([part('Network', 'Vpc')], {
    VPC7: 'Flow logs are billed by volume, and nothing listens in public. Pass a VPC of your own to have them.',
  });
  except([secrets.operatorKey], { SMG4: 'It is only the first key. Keys are made and revoked through the API.' });
  except([secrets.encryptionKey], { SMG4: 'A new key is listed beside the old ones, which stored credentials need.' });
  except([...Object.values(secrets.logins), part('Aurora', 'Admin')], {
    SMG4: 'The passwords are generated, work only inside the VPC, and can be read only by what signs in with them.',
  });
  except([part('Aurora', 'Cluster')], {
    RDS6: "IAM sign-in ends at the proxy. Granting rds_iam to a login would end the admin's password sign-in.",
  });
  except(lambdas, { L1: 'The functions run on the Node version that they are tested on.' });
  except(
    lambdas.map(({ role }) => role?.node.defaultChild),
    { 'IAM5[Resource::*]': 'Lambda needs its network interface actions on every resource to attach to a VPC.' },
  );
  except([functions.api.role, functions.runner.role], {
    [`IAM5[Resource::${SECRETS}:${secrets.credentialsPrefix}*]`]: 'Credentials are added without a deploy.',
  });
  except([gateway.api], {
    APIG2: 'The api function validates every request, and names the field at fault.',
    APIG3: 'A web ACL is billed monthly, and its managed rules refuse bodies that hold SQL. The stage is throttled.',
    APIG4: CHECKS_CALLERS,
    COG4: CHECKS_CALLERS,
    APIG6: "The access log and the function's own log cover each request.",
    'IAM4[Policy::arn:<AWS::Partition>:iam::aws:policy/service-role/AmazonAPIGatewayPushToCloudWatchLogs]':
      "This role writes the logs of all the account's APIs in the region, and API Gateway checks for these rights.",
  });
}

function except(parts: (IConstruct | undefined)[], reasons: Record<string, string>): void {
  const rules = Object.entries(reasons).map(([rule, reason]) => ({ id: `AwsSolutions-${rule}`, reason }));
  for (const part of parts) if (part) Validations.of(part).acknowledge(...rules);
}
