import { Duration } from 'aws-cdk-lib';
import * as apigateway from 'aws-cdk-lib/aws-apigateway';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';

/** The longest that API Gateway streams one response. */
export const API_TIMEOUT = Duration.minutes(15);

/** Passes every request to the api function, which checks the key. */
export class Gateway extends Construct {
  readonly api: apigateway.RestApi;

  constructor(scope: Construct, id: string, props: { handler: IFunction }) {
    super(scope, id);
    this.api = new apigateway.LambdaRestApi(this, 'Api', {
      handler: props.handler,
      // Only a REST API streams, and an edge-optimised one ends a stream that is idle for 30 seconds.
      endpointTypes: [apigateway.EndpointType.REGIONAL],
      integrationOptions: {
        responseTransferMode: apigateway.ResponseTransferMode.STREAM,
        timeout: API_TIMEOUT,
        allowTestInvoke: false,
      },
      deployOptions: { stageName: 'p8', throttlingRateLimit: 200, throttlingBurstLimit: 400 },
      cloudWatchRole: false,
    });
    this.api.node.tryRemoveChild('Endpoint');
  }
}
