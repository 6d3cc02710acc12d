// Reads a CloudFormation template as a deploy would, with local stand-ins for what AWS would make.
import { readFileSync } from 'node:fs';
import { App } from 'aws-cdk-lib';
import { propsFromContext } from '../../../infra/context.ts';
import { PercolateStack } from '../../../infra/stack.ts';

export const REGION = 'us-east-1';
const ACCOUNT = '000000000000';
const PSEUDO = { Partition: 'aws', Region: REGION, AccountId: ACCOUNT, URLSuffix: 'invalid', StackName: 'Percolate' };

export const arnOf = (service, resource) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;
export const secretArn = (name) => arnOf('secretsmanager', `secret:${name}-AbCdEf`);

/** With cdk.json's context, as `cdk synth` has it. The assets are left in `outdir`. */
export function synthesize(outdir, settings) {
  const { context } = JSON.parse(readFileSync(new URL('../../../cdk.json', import.meta.url), 'utf8'));
  const app = new App({ outdir, context: { ...context, ...settings } });
  const { artifactId } = new PercolateStack(app, PSEUDO.StackName, propsFromContext(app));
  return app.synth().getStackArtifact(artifactId).template;
}

/** `local` has the URL of each queue by its id, and the ports of the cluster and the proxy. */
export function readTemplate({ Resources, Outputs }, local) {
  /** A resource's `Ref` and attributes. Any others stand for themselves. */
  function attributesOf(id) {
    const { Type, Properties } = Resources[id];
    const lambda = () => resolve(Properties.FunctionName) ?? id;
    const known = {
      'AWS::SQS::Queue': () => ({ Ref: local.queueUrls[id], Arn: arnOf('sqs', id) }),
      'AWS::SecretsManager::Secret': () => ({ Ref: secretArn(resolve(Properties.Name) ?? id) }),
      'AWS::SecretsManager::SecretTargetAttachment': () => ({ Ref: resolve(Properties.SecretId) }),
      'AWS::Lambda::Function': () => ({ Ref: lambda(), Arn: arnOf('lambda', `function:${lambda()}`) }),
      'AWS::Lambda::Version': () => ({ Ref: arnOf('lambda', `function:${lambda()}:1`) }),
      'AWS::IAM::Role': () => ({ Arn: id }),
      'AWS::RDS::DBCluster': () => ({ 'Endpoint.Address': 'cluster.invalid' }),
      'AWS::RDS::DBProxy': () => ({ Endpoint: 'proxy.invalid', DBProxyArn: arnOf('rds', `db-proxy:prx-${id}`) }),
    };
    return { Ref: id, ...known[Type]?.() };
  }

  const onLoopback = (text) =>
    text.replace(/(cluster|proxy)\.invalid:5432/, (_, server) => `127.0.0.1:${local.ports[server]}`);
  const intrinsics = {
    Ref: (id) => (Resources[id] ? attributesOf(id).Ref : (PSEUDO[id.replace('AWS::', '')] ?? id)),
    'Fn::GetAtt': ([id, name]) => attributesOf(id)[name] ?? `${id}.${name}`,
    'Fn::Join': ([separator, parts]) => onLoopback(parts.join(separator)),
    'Fn::Split': ([separator, text]) => text.split(separator),
    'Fn::Select': ([index, list]) => list[index],
  };

  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, member]) => [key, resolve(member)]);
    const [name, argument] = entries[0] ?? [];
    return intrinsics[name] ? intrinsics[name](argument) : Object.fromEntries(entries);
  }

  const resources = Object.entries(Resources).map(([id, { Type, Properties }]) => ({
    ...resolve(Properties),
    ...attributesOf(id),
    id,
    type: Type,
  }));
  const all = (type) => resources.filter((resource) => resource.type === type);

  return {
    all,
    output: (name) => resolve(Outputs[name].Value),
    /** By name, or by anything that holds its ARN. */
    lambda(reference) {
      const name = /:function:([\w-]+)/.exec(reference)?.[1] ?? reference;
      return all('AWS::Lambda::Function').find(({ Ref }) => Ref === name);
    },
    /** Managed policies are not read, and a statement with a condition allows nothing here. */
    allows(role, action, resource) {
      const inline = resources.find(({ id }) => id === role)?.Policies ?? [];
      const attached = all('AWS::IAM::Policy').filter(({ Roles }) => Roles.includes(role));
      const statements = [...inline, ...attached]
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .filter(({ Action, Resource }) => matches(Action, action) && matches(Resource, resource));
      return statements.some(({ Condition }) => !Condition) && statements.every(({ Effect }) => Effect === 'Allow');
    },
  };
}

function matches(patterns, text) {
  const asRegExp = (pattern) =>
    pattern
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('?', '.')
      .replaceAll('*', '.*');
  return [patterns ?? []].flat().some((pattern) => new RegExp(`^${asRegExp(pattern)}$`).test(text));
}
