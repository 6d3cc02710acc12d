import { Graph, layout, type Point } from '@dagrejs/dagre';
import type { StepShape } from '../shapes.ts';

export const BOX = { width: 132, height: 48 };
/** More steps than this make a drawing that nobody can read, and that is slow to lay out. */
export const DRAWN_STEPS = 60;

export interface Drawing {
  width: number;
  height: number;
  boxes: (StepShape & Point)[];
  arrows: { from: string; to: string; points: Point[] }[];
}

/** The steps fewest hops from this one, in their own order. */
export function nearest(shapes: StepShape[], id: string): StepShape[] {
  if (shapes.length <= DRAWN_STEPS) return shapes;
  const near = new Set([id]);
  for (const reached of near) {
    if (near.size >= DRAWN_STEPS) break;
    for (const shape of shapes) {
      if (shape.id === reached) for (const need of shape.needs) near.add(need);
      else if (shape.needs.includes(reached)) near.add(shape.id);
    }
  }
  const kept = new Set([...near].slice(0, DRAWN_STEPS));
  return shapes.filter((shape) => kept.has(shape.id));
}

export function draw(shapes: StepShape[]): Drawing {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: 16, ranksep: 32, marginx: 16, marginy: 16 });
  // Dagre keeps nodes in plain objects, where a step named `constructor` would clash.
  const node = (id: string): string => `:${id}`;
  for (const { id } of shapes) graph.setNode(node(id), { ...BOX });
  const edges = shapes.flatMap(({ id, needs }) =>
    needs.filter((need) => graph.hasNode(node(need))).map((from) => ({ from, to: id })),
  );
  for (const { from, to } of edges) graph.setEdge(node(from), node(to), {});
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  return {
    width,
    height,
    boxes: shapes.map((shape) => {
      const { x = 0, y = 0 } = graph.node(node(shape.id));
      return { ...shape, x, y };
    }),
    arrows: edges.map(({ from, to }) => {
      const [start, end] = [graph.node(node(from)), graph.node(node(to))];
      const between: Point[] = graph.edge(node(from), node(to)).points.slice(2, -2);
      return {
        from,
        to,
        points: [{ x: start.x + BOX.width / 2, y: start.y }, ...between, { x: end.x - BOX.width / 2, y: end.y }],
      };
    }),
  };
}

/** An SVG path that passes each point horizontally. */
export function curveThrough(points: Point[]): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join('');
}
