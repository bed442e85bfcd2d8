// Reads the plan of the current format, which ../../logs/plan.ts writes.
import { Area } from '../../layout';
import { EdgeAt, FieldUse, NodeAt, PlanAt, Reads } from '../../logs/layout';
import { byteAt } from '../bytes';
import { maskFor, windowsDiffer } from '../hash';

export function reads(what: Reads): bool {
  return (load<u32>(Area.LogPlan + PlanAt.Reads) & what) != 0;
}

export function unitsPerSecond(): f64 {
  return load<f64>(Area.LogPlan + PlanAt.UnitsPerSecond);
}

function wordOf(node: u32, word: NodeAt): u32 {
  return load<u32>(node * NodeAt.Bytes + word, Area.LogPlan + PlanAt.Nodes);
}

export function usesOf(node: u32): FieldUse {
  return wordOf(node, NodeAt.Uses);
}

/** The node to which the text leads from `parent`, or 0. */
export function childOf(parent: u32, at: usize, length: u32): u32 {
  if (((wordOf(parent, NodeAt.Filter) >> ((length + byteAt(at)) & 31)) & 1) == 0) return 0;
  const end: usize = Area.LogPlan + wordOf(parent, NodeAt.EdgesEnd);
  for (let edge: usize = Area.LogPlan + wordOf(parent, NodeAt.FirstEdge); edge < end; edge += EdgeAt.Bytes) {
    if (load<u32>(edge, EdgeAt.Length) != length || windowsDiffer(edge + EdgeAt.Text, at, maskFor(length))) continue;
    return load<u32>(edge, EdgeAt.Node);
  }
  return 0;
}
