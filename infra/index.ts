export { Percolate, type PercolateProps } from './percolate.ts';
export { PercolateStack } from './stack.ts';
