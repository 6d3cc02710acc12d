import { Duration, Names, Token } from 'aws-cdk-lib';
import * as apigateway from 'aws-cdk-lib/aws-apigateway';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { AccessOptions } from '../packages/api/auth/settings.ts';

/** The longest that API Gateway streams one response. */
export const API_TIMEOUT = Duration.minutes(15);

export interface GatewayOptions extends Pick<AccessOptions, 'corsOrigins'> {
  /** For all callers together, with bursts of twice as many. Default 200. */
  requestsPerSecond?: number;
  /** Whether to set the role with which API Gateway writes logs, one for an account's whole region. Default true. */
  gatewayLogRole?: boolean;
}

/** No header, query string or body: they hold keys and prompts. */
const ACCESS_LOG = JSON.stringify({
  request_id: '$context.requestId',
  time: '$context.requestTimeEpoch',
  ip: '$context.identity.sourceIp',
  method: '$context.httpMethod',
  path: '$context.path',
  status: '$context.status',
  milliseconds: '$context.responseLatency',
  lambda_request_id: '$context.integration.requestId',
  error: '$context.error.responseType',
});

/** Passes every request to the api function, which checks the key. */
export class Gateway extends Construct {
  readonly api: apigateway.RestApi;

  constructor(scope: Construct, id: string, props: GatewayOptions & { handler: IFunction }) {
    super(scope, id);
    const { requestsPerSecond = 200, gatewayLogRole = true } = props;
    const accessLogs = new LogGroup(this, 'AccessLogs', { retention: RetentionDays.ONE_MONTH });
    this.api = new apigateway.LambdaRestApi(this, 'Api', {
      handler: props.handler,
      restApiName: Names.uniqueResourceName(scope, {}),
      // The gateway reads other bodies as UTF-8, which would spoil a spreadsheet's export before the API could check it.
      binaryMediaTypes: ['text/csv'],
      // Only a REST API streams, and an edge-optimised one ends a stream that is idle for 30 seconds.
      endpointTypes: [apigateway.EndpointType.REGIONAL],
      integrationOptions: {
        responseTransferMode: apigateway.ResponseTransferMode.STREAM,
        timeout: API_TIMEOUT,
        allowTestInvoke: false,
      },
      deployOptions: {
        stageName: 'p8',
        throttlingRateLimit: requestsPerSecond,
        throttlingBurstLimit: requestsPerSecond * 2,
        accessLogDestination: new apigateway.LogGroupLogDestination(accessLogs),
        accessLogFormat: apigateway.AccessLogFormat.custom(ACCESS_LOG),
      },
      // It is retained on delete, since other APIs come to rely on it.
      cloudWatchRole: gatewayLogRole,
    });
    this.api.node.tryRemoveChild('Endpoint');

    // The gateway's own errors, such as a 429, cannot choose among origins, and echoing one would allow them all.
    const [origin, ...others] = props.corsOrigins ?? [];
    if (!origin || others.length > 0) return;
    const asBrowsersSend = Token.isUnresolved(origin) ? origin : new URL(origin).origin;
    const responseHeaders = { 'Access-Control-Allow-Origin': `'${asBrowsersSend}'` };
    for (const type of [apigateway.ResponseType.DEFAULT_4XX, apigateway.ResponseType.DEFAULT_5XX]) {
      this.api.addGatewayResponse(type.responseType, { type, responseHeaders });
    }
  }
}
