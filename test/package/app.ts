// A user's CDK app, which .ci/package compiles and runs beside the installed package.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Percolate, PercolateStack } from 'percolate-serverless/cdk';

const stack = new Stack(new App({ outdir: 'cdk.out' }), 'Mine');
new Percolate(stack, 'P8');
Template.fromStack(stack).resourceCountIs('AWS::RDS::DBCluster', 1);
assert(PercolateStack.prototype instanceof Stack);

const assets = readdirSync('cdk.out', { recursive: true, encoding: 'utf8' })
  .filter((file) => file.startsWith('asset.'))
  .map((file) => basename(file));
for (const file of ['api.mjs', 'runner.mjs', 'migrate.mjs', 'bootstrap.sql', 'libpg-query.wasm', 'main.css']) {
  assert(assets.includes(file), `no function has ${file}`);
}
