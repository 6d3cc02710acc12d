// Does on this machine what `cdk deploy` does on AWS, knowing only the template and its assets.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startGateway } from '../../support/lambdas.ts';
import { startSqs } from '../../support/sqs.ts';
import { freePort, makeCertificate, startAurora } from './aurora.ts';
import { generateSecret, startEndpoint } from './endpoint.ts';
import { createEnvironments, kindOf } from './environments.ts';
import { startProxy } from './proxy.ts';
import { createQueues, startEventSources } from './queues.ts';
import { arnOf, readTemplate, secretArn, synthesize } from './template.ts';

/** Whatever it starts is added to `started`, to be closed last first, even if a later part fails. */
export async function deploy(settings, started) {
  const keep = (part) => started.push(part) && part;
  const folder = mkdtempSync(join(tmpdir(), 'p8-deployed-'));
  keep({ close: () => rmSync(folder, { recursive: true }) });
  const synthesized = synthesize(folder, settings);
  /** Each way in which the functions and the template disagree. */
  const faults = new Set();
  const secrets = new Map();
  let current;
  const template = () => current;
  const only = (type) => current.all(type)[0];

  function may({ who, role }, action, resource) {
    const allowed = current.allows(role, action, resource);
    if (!allowed) faults.add(`${who} may not ${action} on ${resource}`);
    return allowed;
  }

  function mayCall(name, action, resource) {
    const lambda = current.lambda(name);
    return may({ who: kindOf(lambda), role: lambda.Role }, action, resource);
  }

  function signIn({ user, database }, token) {
    const { Auth, RoleArn, DBProxyArn } = only('AWS::RDS::DBProxy');
    const { port, searchParams } = new URL(`https://${token}`);
    const caller = searchParams.get('X-Amz-Credential').split('/')[0];
    const login = ({ SecretArn }) => JSON.parse(secrets.get(SecretArn));
    const auth = Auth.find((entry) => login(entry).username === user);
    const admitted =
      auth &&
      Number(port) === proxy.port &&
      searchParams.get('DBUser') === user &&
      mayCall(caller, 'rds-db:connect', arnOf('rds-db', `dbuser:${DBProxyArn.split(':').at(-1)}/${user}`)) &&
      may({ who: 'the proxy', role: RoleArn }, 'secretsmanager:GetSecretValue', auth.SecretArn);
    return admitted && aurora.urlOf(login(auth), database);
  }

  function onInvoke({ name, event }) {
    const role = cluster.AssociatedRoles?.find(({ FeatureName }) => FeatureName === 'Lambda')?.RoleArn;
    if (!may({ who: 'the cluster', role }, 'lambda:InvokeFunction', name)) return;
    invoke(current.lambda(name), event).catch(({ message }) => faults.add(message));
  }

  /** The function at `arn`, if the template lets that service invoke it. */
  function invocableBy(service, arn) {
    const lambda = current.lambda(arn);
    const permits = ({ Principal, FunctionName }) => Principal === service && current.lambda(FunctionName) === lambda;
    if (!current.all('AWS::Lambda::Permission').some(permits)) throw new Error(`${service} may not invoke ${arn}`);
    return lambda;
  }

  const sqs = keep(await startSqs());
  const certificate = await makeCertificate(folder, 'proxy');
  const proxy = keep(await startProxy({ certificate, signIn }));
  const ports = { proxy: proxy.port, cluster: await freePort() };
  const local = { ports, queueUrls: await createQueues(sqs, synthesized) };
  current = readTemplate(synthesized, local);
  for (const { Ref, GenerateSecretString } of current.all('AWS::SecretsManager::Secret')) {
    secrets.set(Ref, generateSecret(GenerateSecretString));
  }

  const cluster = only('AWS::RDS::DBCluster');
  const { password } = JSON.parse(secrets.get(/(arn:.*):SecretString/.exec(cluster.MasterUserPassword)[1]));
  const master = { username: cluster.MasterUsername, password };
  const aurora = keep(
    await startAurora({ folder, port: ports.cluster, database: cluster.DatabaseName, master, onInvoke }),
  );

  // The proxy's certificate is publicly trusted, and the cluster's only with RDS's bundle.
  const trust = { public: certificate.cert, withRds: join(folder, 'rds.pem') };
  writeFileSync(trust.withRds, [certificate.cert, aurora.cert].map((file) => readFileSync(file)).join(''));
  const endpoint = keep(await startEndpoint({ sqsUrl: sqs.env.AWS_ENDPOINT_URL, secrets, template, mayCall }));
  const { invoke, invoked, killAll } = createEnvironments({ folder, endpoint: endpoint.url, trust, faults });
  keep({ close: killAll });

  const migrate = () => invoke(current.lambda(only('Custom::Trigger').HandlerArn), {});
  await migrate();
  const { doomed } = keep(await startEventSources({ sqs, template, invoke, mayCall, faults }));

  function serve(event, stream) {
    const { Integration } = current.all('AWS::ApiGateway::Method').find(({ HttpMethod }) => HttpMethod === 'ANY');
    const streams = Integration.ResponseTransferMode === 'STREAM';
    return invoke(invocableBy('apigateway.amazonaws.com', Integration.Uri), event, streams ? stream : undefined);
  }
  const gateway = keep(await startGateway(serve, `/${only('AWS::ApiGateway::Stage').StageName}`));

  return {
    url: gateway.url,
    key: secrets.get(current.output('OperatorKeySecret')),
    databaseUrl: aurora.urlOf(master),
    secrets,
    faults,
    invoked,
    doomed,
    migrate,
    sentToProxy: proxy.sent,
    storeCredential: (name, value) => secrets.set(secretArn(current.output('CredentialsPrefix') + name), value),
    /** Fires the rule that runs every minute. It fires at no other time, so it cannot make up for lost wiring. */
    async tick() {
      const due = ({ State, ScheduleExpression }) => State === 'ENABLED' && ScheduleExpression === 'cron(* * * * ? *)';
      for (const { Arn } of current
        .all('AWS::Events::Rule')
        .filter(due)
        .flatMap(({ Targets }) => Targets)) {
        await invoke(invocableBy('events.amazonaws.com', Arn), { source: 'aws.events', detail: {} });
      }
    },
    /** Starts the functions afresh, from the template as `change` leaves it. */
    doctor(change) {
      const copy = structuredClone(synthesized);
      change(Object.values(copy.Resources));
      current = readTemplate(copy, local);
      killAll();
      faults.clear();
    },
  };
}
