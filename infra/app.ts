import { App } from 'aws-cdk-lib';
import { addChecks } from './checks.ts';
import { propsFromContext } from './context.ts';
import { PercolateStack } from './stack.ts';

const app = new App();
addChecks(app);
new PercolateStack(app, 'Percolate', propsFromContext(app));
