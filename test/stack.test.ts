import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { SubnetType, Vpc } from 'aws-cdk-lib/aws-ec2';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { addChecks } from '../infra/checks.ts';
import { propsFromContext } from '../infra/context.ts';
import { Percolate, PercolateStack } from '../infra/index.ts';
import { readAccess } from '../packages/api/auth/settings.ts';

const SERVING = ['api', 'runner', 'relay', 'dead-letter', 'tick'];
const folder = mkdtempSync(join(tmpdir(), 'p8-stack-'));
afterAll(() => rmSync(folder, { recursive: true }));

const FLAGS = JSON.parse(readFileSync('cdk.json', 'utf8')).context;

/** Its synthesis throws on a finding of cdk-nag or of CDK's template validation. */
function checkedApp(context) {
  const app = new App({ context, outdir: mkdtempSync(join(folder, 'out-')) });
  addChecks(app);
  return app;
}

function synthesize(context = {}) {
  const app = checkedApp({ ...FLAGS, ...context });
  return read(new PercolateStack(app, 'Percolate', propsFromContext(app)));
}

function read(stack) {
  const template = Template.fromStack(stack);
  const all = (type) =>
    Object.entries(template.findResources(type)).map(([id, resource]) => ({ id, ...resource, ...resource.Properties }));
  const lambda = (kind) => all('AWS::Lambda::Function').find(({ Handler }) => Handler === `functions/${kind}.handler`);
  /** The resources on which a function's role allows an action, as text. */
  const allowed = (kind, action) =>
    all('AWS::IAM::Policy')
      .filter(({ Roles }) => Roles[0].Ref === lambda(kind).Role['Fn::GetAtt'][0])
      .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
      .filter(({ Action }) => [Action].flat().includes(action))
      .flatMap(({ Resource }) => [Resource].flat().map((resource) => JSON.stringify(resource)));
  return { all, lambda, allowed, settings: (kind) => lambda(kind).Environment.Variables };
}

describe('the default stack', () => {
  let stack: ReturnType<typeof synthesize>;
  beforeAll(() => {
    stack = synthesize();
  });

  test('keeps its data: encrypted, backed up, retained and under a fixed logical id', () => {
    expect(stack.all('AWS::RDS::DBCluster')).toMatchObject([
      {
        id: 'P8AuroraCluster90591700',
        StorageEncrypted: true,
        BackupRetentionPeriod: 14,
        DeletionProtection: true,
        DeletionPolicy: 'Retain',
      },
    ]);
  });

  test('migrates once the database is up, and before any new code serves', () => {
    const [trigger] = stack.all('Custom::Trigger');
    const [writer] = stack.all('AWS::RDS::DBInstance');
    expect(trigger.DependsOn).toContain(writer.id);
    for (const kind of SERVING) {
      expect(stack.lambda(kind)).toMatchObject({
        Runtime: 'nodejs26.x',
        DependsOn: expect.arrayContaining([trigger.id]),
      });
    }
  });

  test.each(SERVING)('the %s function signs in to the proxy as its own login only', (kind) => {
    const login = `p8_${kind.replace('-', '_')}_login`;
    expect(stack.settings(kind).P8_DATABASE_SIGN_IN).toBe('iam');
    expect(JSON.stringify(stack.settings(kind).DATABASE_URL)).toContain(`postgres://${login}@`);
    expect(stack.allowed(kind, 'rds-db:connect')).toEqual([expect.stringContaining(`/${login}"`)]);
  });

  test("no credential_ref can reach the stack's own secrets", () => {
    const readable = SERVING.map((kind) => [kind, stack.allowed(kind, 'secretsmanager:GetSecretValue')]);
    const keySecret = stack.settings('api').P8_ENCRYPTION_KEY_SECRET;
    const credentials = [expect.stringContaining(':secret:Percolate/credentials/*"'), JSON.stringify(keySecret)];
    expect(Object.fromEntries(readable)).toEqual({
      api: credentials,
      runner: credentials,
      relay: [],
      'dead-letter': [],
      tick: [],
    });
    expect(stack.all('AWS::SecretsManager::Secret').map(({ Name }) => Name)).toEqual(Array(8).fill(undefined));
  });

  test('the encryption key is retained, under a fixed logical id', () => {
    const { Ref } = stack.settings('runner').P8_ENCRYPTION_KEY_SECRET;
    const secret = stack.all('AWS::SecretsManager::Secret').find(({ id }) => id === Ref);
    expect(secret).toMatchObject({ id: 'P8SecretsEncryptionKeyEF89A10C', DeletionPolicy: 'Retain' });
    // Other settings would generate another key in a deployed stack.
    expect(secret.GenerateSecretString).toEqual({ ExcludePunctuation: true, PasswordLength: 64 });
  });

  test('the API is Regional, and streams for as long as its function may run', () => {
    expect(stack.all('AWS::ApiGateway::RestApi')).toMatchObject([{ EndpointConfiguration: { Types: ['REGIONAL'] } }]);
    const Integration = { ResponseTransferMode: 'STREAM', TimeoutInMillis: stack.lambda('api').Timeout * 1000 };
    expect(stack.all('AWS::ApiGateway::Method')).toMatchObject([{ Integration }, { Integration }]);
  });

  test.each([
    ['runner', 20],
    ['dead-letter', 2],
  ])('the %s function reports single failures, at most %i at once, in chains of any length', (kind, most) => {
    const lambda = stack.lambda(kind);
    const source = stack
      .all('AWS::Lambda::EventSourceMapping')
      .find(({ FunctionName }) => FunctionName.Ref === lambda.id);
    const queue = stack.all('AWS::SQS::Queue').find(({ id }) => id === source.EventSourceArn['Fn::GetAtt'][0]);
    expect(source).toMatchObject({
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ScalingConfig: { MaximumConcurrency: most },
    });
    expect(queue.VisibilityTimeout).toBeGreaterThanOrEqual(lambda.Timeout);
    expect(queue.RedrivePolicy !== undefined).toBe(kind === 'runner');
    expect(lambda.RecursiveLoop).toBe('Allow');
  });

  test('the API is throttled, and logs access once the account has a role for that', () => {
    const [stage] = stack.all('AWS::ApiGateway::Stage');
    expect(stage.MethodSettings).toMatchObject([{ ThrottlingRateLimit: 200, ThrottlingBurstLimit: 400 }]);
    expect(JSON.parse(stage.AccessLogSetting.Format)).toMatchObject({ request_id: '$context.requestId' });
    expect(stage.DependsOn).toContain(stack.all('AWS::ApiGateway::Account')[0].id);
  });

  test('the master user is none of the roles that the migration makes', () => {
    const [{ MasterUsername }] = stack.all('AWS::RDS::DBCluster');
    expect(readFileSync('migrations/bootstrap.sql', 'utf8')).not.toContain(`'${MasterUsername}'`);
  });

  test('the proxy waits for its logins, and the functions for the proxy', () => {
    const [targets] = stack.all('AWS::RDS::DBProxyTargetGroup');
    expect(targets.DependsOn).toContain(stack.all('Custom::Trigger')[0].id);
    for (const kind of SERVING) expect(stack.lambda(kind).DependsOn).toContain(targets.id);
  });

  test('the tick runs every minute', () => {
    expect(stack.all('AWS::Events::Rule')).toMatchObject([
      {
        ScheduleExpression: 'cron(* * * * ? *)',
        Targets: [{ Arn: { 'Fn::GetAtt': [stack.lambda('tick').id, 'Arn'] } }],
      },
    ]);
  });

  test('Aurora may invoke the relay that the migration tells it about', () => {
    const [{ FeatureName, RoleArn }] = stack.all('AWS::RDS::DBCluster')[0].AssociatedRoles;
    const role = stack.all('AWS::IAM::Role').find(({ id }) => id === RoleArn['Fn::GetAtt'][0]);
    const relayArn = stack.settings('migrate').P8_RELAY_ARN;
    expect(FeatureName).toBe('Lambda');
    expect(role.Policies[0].PolicyDocument.Statement).toMatchObject([
      { Action: 'lambda:InvokeFunction', Resource: relayArn },
    ]);
    expect(JSON.stringify(relayArn)).toContain(`:function:${stack.lambda('relay').FunctionName}"`);
  });
});

test('without the proxy, a function reads the password of its own login and trusts the RDS authority', () => {
  const stack = synthesize({ proxy: 'false' });
  const { P8_DATABASE_SIGN_IN, NODE_EXTRA_CA_CERTS } = stack.settings('tick');
  const secret = stack.all('AWS::SecretsManager::Secret').find(({ id }) => id === P8_DATABASE_SIGN_IN.Ref);
  expect(stack.all('AWS::RDS::DBProxy')).toEqual([]);
  expect(secret.GenerateSecretString.SecretStringTemplate).toBe('{"username":"p8_tick_login"}');
  expect(stack.allowed('tick', 'secretsmanager:GetSecretValue')).toEqual([JSON.stringify(P8_DATABASE_SIGN_IN)]);
  expect(NODE_EXTRA_CA_CERTS).toBe('/var/runtime/ca-cert.pem');
});

test('sign-in and retention settings reach the functions that read them', () => {
  const oidc = {
    issuer: 'https://id.example.com/',
    audience: ['web', 'phone'],
    tenantClaim: 'org_id',
    createTenants: true,
    userClaim: 'email',
    roles: ['viewer'],
    rolesClaim: 'groups',
  };
  const stack = synthesize({ oidc, corsOrigins: 'https://App.example.com:443/', retentionDays: '7' });
  const known = Object.entries(stack.settings('api')).filter(([, value]) => typeof value === 'string');
  expect(readAccess(Object.fromEntries(known))).toEqual({ oidc, corsOrigins: ['https://app.example.com'] });
  expect(stack.settings('tick')).toMatchObject({ P8_RETENTION_DAYS: '7', P8_DEPLOYMENT: 'Percolate' });
  const allowed = { 'gatewayresponse.header.Access-Control-Allow-Origin': "'https://app.example.com'" };
  expect(stack.all('AWS::ApiGateway::GatewayResponse')).toMatchObject([
    { ResponseType: 'DEFAULT_4XX', ResponseParameters: allowed },
    { ResponseType: 'DEFAULT_5XX', ResponseParameters: allowed },
  ]);
});

test('a wrong sign-in setting stops the synthesis', () => {
  expect(() => synthesize({ oidc: { issuer: 'https://id.example.com/', audience: 'web' } })).toThrow('P8_OIDC_TENANT');
});

test("with a Postgres of its own, only the migration gets the admin's password", () => {
  const databaseUrl = 'postgres://admin:secret@postgres/percolate?sslmode=disable';
  const stack = synthesize({ databaseUrl });
  expect(stack.all('AWS::RDS::DBCluster')).toEqual([]);
  expect(stack.settings('migrate').DATABASE_URL).toBe(databaseUrl);
  expect(stack.settings('api').DATABASE_URL).toBe('postgres://p8_api_login@postgres/percolate?sslmode=disable');
});

test("two deployments in a user's own stack and VPC share no name", () => {
  const own = new Stack(new App({ outdir: mkdtempSync(join(folder, 'out-')) }), 'Own');
  const vpc = new Vpc(own, 'Vpc');
  const vpcSubnets = { subnets: vpc.selectSubnets({ subnetType: SubnetType.PRIVATE_WITH_EGRESS }).subnets };
  const both = ['Blue', 'Green'].map((id) => new Percolate(own, id, { vpc, vpcSubnets, gatewayLogRole: false }));
  const stack = read(own);
  expect(stack.all('AWS::EC2::VPC')).toHaveLength(1);
  expect(stack.all('AWS::ApiGateway::Account')).toEqual([]);
  const names = [
    ...both.map(({ secrets }) => secrets.credentialsPrefix),
    ...stack.all('AWS::RDS::DBProxy').map(({ DBProxyName }) => DBProxyName),
    ...stack.all('AWS::ApiGateway::RestApi').map(({ Name }) => Name),
    ...stack.all('AWS::Lambda::Function').flatMap(({ FunctionName }) => FunctionName ?? []),
  ];
  expect(new Set(names).size).toBe(8);
  const dimensions = stack
    .all('AWS::Lambda::Function')
    .flatMap(({ Environment }) => Environment?.Variables.P8_DEPLOYMENT ?? []);
  expect(new Set(dimensions).size).toBe(2);
});

test('a new finding of cdk-nag fails the synthesis, even on a role that has exceptions', () => {
  const app = checkedApp(FLAGS);
  const { functions } = new Percolate(new Stack(app, 'Own'), 'P8');
  functions.api.addToRolePolicy(new PolicyStatement({ actions: ['s3:GetObject'], resources: ['*'] }));
  expect(() => app.synth()).toThrow('AwsSolutions-IAM5[Resource::*]');
});

test.each([{ proxy: 'maybe' }, { runnerConcurrency: '1' }, { maxCapacity: 'big' }, { retentionDays: '0' }])(
  '%j is refused by name',
  (context) => {
    expect(() => synthesize(context)).toThrow(Object.keys(context)[0]);
  },
);
