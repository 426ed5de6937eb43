// What follows what, as a graph that is read from left to right.
import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Counts } from '../../core/state/totals.ts';
import type { StageView, Summary } from '../../core/views/types.ts';
import { Badge, Card, countEnded, ProgressBar } from '../parts.tsx';
import { linkToItem, linkToOnly, linkToStage } from '../place.ts';
import { figure } from '../words.ts';

/** In rem. */
const NODE = { width: 10.5, height: 5, across: 12.5, down: 6 };
const GAP = { across: NODE.across - NODE.width, down: (NODE.down - NODE.height) / 2 };

interface Spot {
  x: number;
  y: number;
}

interface Node {
  name: string;
  needs: string[];
  state: string;
  counts?: Counts | undefined;
  link: string;
}

function nodesOf({ stages = [], then, counts, state }: Summary): Node[] {
  if (!then) return stages.map((stage) => ({ ...stage, link: linkToStage(stage.name) }));
  const hadItsTurn = then.state !== 'waiting' && then.state !== 'skipped';
  return [
    { name: 'items', needs: [], state: hadItsTurn ? 'succeeded' : state, counts, link: linkToOnly({}) },
    { name: 'then', needs: ['items'], state: then.state, link: linkToItem(then.item) },
  ];
}

/** Each node stands one column after the last that it needs, in the first free row. */
function layOut(nodes: Node[]): Map<string, Spot> {
  const columnOf = new Map<string, number>();
  const column = ({ name, needs }: Node): number => {
    const before = columnOf.has(name) ? [] : nodes.filter((each) => needs.includes(each.name)).map(column);
    columnOf.set(name, columnOf.get(name) ?? Math.max(-1, ...before) + 1);
    return columnOf.get(name) ?? 0;
  };
  const columns = nodes.map(column);
  const rowOf = (at: number): number => columns.slice(0, at).filter((each) => each === columns[at]).length;
  return new Map(
    nodes.map(({ name }, at) => [name, { x: (columns[at] ?? 0) * NODE.across, y: rowOf(at) * NODE.down + GAP.down }]),
  );
}

/** An edge that skips a column runs between the rows. Behind a node, it would seem to come from that one. */
function edge(from: Spot, to: Spot): string {
  const start = { x: from.x + NODE.width, y: from.y + NODE.height / 2 };
  const end = { x: to.x, y: to.y + NODE.height / 2 };
  const lane = [start.x + GAP.across, end.x - GAP.across].map((x) => ({ x, y: to.y - GAP.down }));
  const points = [start, ...(to.x - from.x > NODE.across ? lane : []), end];
  const bends = points.slice(1).map(({ x, y }, at) => {
    const last = points[at] ?? start;
    const middle = (last.x + x) / 2;
    return `C${middle} ${last.y} ${middle} ${y} ${x} ${y}`;
  });
  return `M${start.x} ${start.y}${bends.join('')}`;
}

export function StageHeading({ stage: { name, state, reason, startedAt } }: { stage: StageView }): JSX.Element {
  return (
    <h2>
      Stage {name} <Badge state={state} /> <small>{reason ?? (!startedAt && 'It has not begun.')}</small>
    </h2>
  );
}

export function Stages({ summary, shown }: { summary: Summary; shown: string | undefined }): JSX.Element | null {
  // A graph that is wider than the screen opens on the stage that is shown.
  const graph = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const { offsetLeft = 0, offsetWidth = 0 } = graph.current?.querySelector<HTMLElement>('[aria-current=true]') ?? {};
    graph.current?.scrollTo(offsetLeft - (graph.current.clientWidth - offsetWidth) / 2, 0);
  }, []);
  const nodes = nodesOf(summary);
  if (nodes.length === 0) return null;
  const spots = layOut(nodes);
  const spotOf = (name: string) => spots.get(name) ?? { x: 0, y: 0 };
  const width = Math.max(...[...spots.values()].map(({ x }) => x)) + NODE.width;
  const height = Math.max(...[...spots.values()].map(({ y }) => y)) + NODE.height;
  const size = { width: `${NODE.width}rem`, height: `${NODE.height}rem` };
  return (
    <Card title="Stages" aside={shown && 'Choose one to see its items'}>
      <div ref={graph} class="graph scroll">
        <div style={{ width: `${width}rem`, height: `${height}rem` }}>
          <svg viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
            {nodes.flatMap(({ name, needs }) =>
              needs.map((need) => <path class="edge" key={`${need} ${name}`} d={edge(spotOf(need), spotOf(name))} />),
            )}
          </svg>
          {nodes.map(({ name, needs, state, counts, link }) => (
            <a
              key={name}
              href={link}
              data-tone={state}
              aria-current={name === shown}
              title={needs.length > 0 ? `${name} needs ${needs.join(', ')}` : name}
              style={{ ...size, left: `${spotOf(name).x}rem`, top: `${spotOf(name).y}rem` }}
            >
              <b>{name}</b>
              <span>
                <Badge state={state} />{' '}
                {counts && counts.total > 0 && <small>{`${figure(countEnded(counts))}/${figure(counts.total)}`}</small>}
              </span>
              {counts && counts.total > 0 && <ProgressBar counts={counts} />}
            </a>
          ))}
        </div>
      </div>
    </Card>
  );
}
