import { forceCollide, forceLink, forceManyBody, forceSimulation, forceX, forceY } from 'd3-force';
import type { VNode } from 'preact';
import { shorten } from '../../../values/text.ts';

export interface Edge {
  from: string;
  relation: string;
  to: string;
}

interface Vertex {
  name: string;
  x: number;
  y: number;
}

interface Link {
  source: Vertex;
  target: Vertex;
  relations: Set<string>;
}

const DRAWN_LINKS = 300;
const LABELLED_LINKS = 40;
const MARGIN = { x: 90, y: 40 };

function arrange(edges: Edge[]): { vertices: Vertex[]; links: Link[]; cut: boolean } {
  const byName = new Map<string, Vertex>();
  function vertex(name: string): Vertex {
    // The simulation places a vertex that has no position.
    const found = byName.get(name.toLowerCase()) ?? { name, x: NaN, y: NaN };
    byName.set(name.toLowerCase(), found);
    return found;
  }
  const pairs = [...Map.groupBy(edges, ({ from, to }) => `${from}\0${to}`.toLowerCase()).values()];
  const links = pairs.slice(0, DRAWN_LINKS).map((same) => {
    const { from, to } = same[0] as Edge;
    return { source: vertex(from), target: vertex(to), relations: new Set(same.map(({ relation }) => relation)) };
  });
  const vertices = [...byName.values()];
  // Strong repulsion untangles the branches, before the drawing is pulled into the page's shape.
  forceSimulation(vertices)
    .force('link', forceLink(links).strength(1))
    .force('charge', forceManyBody().strength(-3000))
    .velocityDecay(0.15)
    .stop()
    .tick(150);
  forceSimulation(vertices)
    .force('link', forceLink(links).distance(115))
    .force('charge', forceManyBody().strength(-500))
    .force('collide', forceCollide(36))
    .force('x', forceX().strength(0.02))
    .force('y', forceY().strength(0.07))
    .alpha(0.4)
    .stop()
    .tick(300);
  return { vertices, links, cut: pairs.length > links.length };
}

export function Network({
  edges,
  start,
  linkTo,
}: {
  edges: Edge[];
  start?: string;
  linkTo(name: string): string;
}): VNode {
  const { vertices, links, cut } = arrange(edges);
  const [[left, width], [top, height]] = [extent(vertices, 'x'), extent(vertices, 'y')];
  return (
    <section class="card" aria-label="Graph">
      <div class="scrolls network">
        <svg
          viewBox={`${left} ${top} ${width} ${height}`}
          style={{ maxWidth: `${width}px`, minWidth: `${width * 0.7}px` }}
        >
          <title>Names, and the edges between them</title>
          <marker id="head" viewBox="0 0 8 8" refX={18} refY={4} markerWidth={7} markerHeight={7} orient="auto">
            <path d="M0 0 8 4 0 8z" />
          </marker>
          {links.map(({ source, target, relations }, index) => (
            <g key={index}>
              <title>{[...relations].join(', ')}</title>
              <path class="arrow" d={`M${source.x} ${source.y} ${target.x} ${target.y}`} marker-end="url(#head)" />
              {links.length <= LABELLED_LINKS && (
                <text class="small" x={(source.x + target.x) / 2} y={(source.y + target.y) / 2}>
                  {shorten([...relations].join(', '), 24)}
                </text>
              )}
            </g>
          ))}
          {vertices.map(({ name, x, y }) => (
            <a
              key={name}
              href={linkTo(name)}
              aria-label={name}
              aria-current={name.toLowerCase() === start?.toLowerCase()}
            >
              <title>{name}</title>
              <circle cx={x} cy={y} r={8} />
              <text x={x} y={y + 24}>
                {shorten(name, 24)}
              </text>
            </a>
          ))}
        </svg>
      </div>
      {cut && <p class="quiet padded">The first {DRAWN_LINKS} edges are drawn.</p>}
    </section>
  );
}

function extent(vertices: Vertex[], axis: 'x' | 'y'): [from: number, length: number] {
  const places = vertices.map((vertex) => vertex[axis]);
  const from = Math.min(...places) - MARGIN[axis];
  return [from, Math.max(...places) + MARGIN[axis] - from];
}
