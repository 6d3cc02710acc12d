import { App } from 'aws-cdk-lib';
import { propsFromContext } from './context.ts';
import { PercolateStack } from './stack.ts';

const app = new App();
new PercolateStack(app, 'Percolate', propsFromContext(app));
