// A turn's steps on a timeline. A delegate's is under its caller's, and an agent's many branches fold into one row.

import { isActive, serverNow, stateOfSteps, stepState } from "../state/turn.js";
import { Disclosure } from "../ui/controls.js";
import { duration, secondsBetween, tokens } from "../ui/format.js";
import { useTicks } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { LongList } from "../ui/long-list.js";
import { dot, STATE_NAMES } from "./agents.js";
import { StepBody } from "./step-body.js";

const MIN_FOLDED = 5;

/** A step's id is its agent and its place in the flow, such as researcher@1.17.0. */
const placeOf = ({ stepId }) => stepId.split("@")[1].split(".").map(Number);

/** By step id, the numbers that tell one agent's steps apart: the item's, after those of outer items. */
function branchNumbers(steps) {
  const places = steps.map(placeOf);
  const differs = (level) => places.some((place) => place[level] !== places[0][level]);
  const levels = [...places[0].keys()].filter(differs);
  const numbersOf = (place) => levels.filter((level) => level < place.length).map((level) => place[level] + 1);
  return new Map(steps.map(({ stepId }, index) => [stepId, numbersOf(places[index]).join(".")]));
}

function totalUsage(steps) {
  const known = steps.filter(({ usage }) => tokens(usage));
  const sum = (kind) => known.reduce((total, { usage }) => total + usage[kind], 0);
  return known.length ? { input: sum("input"), output: sum("output") } : null;
}

function Summary({ turn, steps, name, state }) {
  const since = (time) => secondsBetween(turn.startedAt, time);
  const whole = isActive(turn) ? since(serverNow(turn)) : turn.processingTimeSeconds;
  const start = Math.min(...steps.map(({ startedAt }) => since(startedAt)));
  const end = Math.max(...steps.map(({ endedAt }) => (endedAt ? since(endedAt) : whole)));
  const percent = (seconds) => `${(100 * seconds) / whole}%`;
  return html`
    ${dot()}
    <span class="name">${name}</span>
    <span class="unseen">: ${STATE_NAMES[state]}</span>
    <span class="track"><i style=${{ left: percent(start), width: percent(end - start) }} /></span>
    <span class="took">${duration(end - start)}</span>
    <span class="used">${tokens(totalUsage(steps))}</span>
  `;
}

function StepRow({ tree, step, number }) {
  const { turn, childrenOf } = tree;
  const state = stepState(turn, step);
  const name = [number ? `No. ${number}` : step.agent, step.handedTo && ` → ${step.handedTo}`];
  const children = childrenOf.get(step.stepId);
  return html`
    <${Disclosure}
      class="step"
      summaryState=${state}
      summary=${html`<${Summary} turn=${turn} steps=${[step]} name=${name} state=${state} />`}
      body=${() => html`<${StepBody} turn=${turn} step=${step} />`}
    />
    ${children && html`<div class="nested"><${Siblings} tree=${tree} steps=${children} /></div>`}
  `;
}

/** Those that need a look come first. */
function Branches({ tree, steps }) {
  const numbers = branchNumbers(steps);
  const needsLook = (step) => ["failed", "waiting"].includes(stepState(tree.turn, step));
  const { compare } = new Intl.Collator("en", { numeric: true });
  const inOrder = steps.toSorted((a, b) => needsLook(b) - needsLook(a) || compare(a.stepId, b.stepId));
  const row = (step) =>
    html`<${StepRow} key=${step.stepId} tree=${tree} step=${step} number=${numbers.get(step.stepId)} />`;
  const byState = [...Map.groupBy(inOrder, (step) => stepState(tree.turn, step))];
  return html`
    <div class="nested">
      <p class="hint">${byState.map(([state, group]) => `${group.length} ${STATE_NAMES[state]}`).join(" · ")}</p>
      <${LongList} items=${inOrder} draw=${(some) => some.map(row)} />
    </div>
  `;
}

function FoldedRow({ tree, steps }) {
  const state = stateOfSteps(tree.turn, steps);
  const name = `${steps[0].agent} × ${steps.length}`;
  return html`
    <${Disclosure}
      class="step branches"
      summaryState=${state}
      summary=${html`<${Summary} turn=${tree.turn} steps=${steps} name=${name} state=${state} />`}
      body=${() => html`<${Branches} tree=${tree} steps=${steps} />`}
    />
  `;
}

function Siblings({ tree, steps }) {
  const byAgent = Map.groupBy(steps, (step) => step.agent);
  return steps.flatMap((step) => {
    const alike = byAgent.get(step.agent);
    if (alike.length < MIN_FOLDED) return html`<${StepRow} key=${step.stepId} tree=${tree} step=${step} />`;
    return step === alike[0] ? html`<${FoldedRow} key=${step.agent} tree=${tree} steps=${alike} />` : [];
  });
}

export function Steps({ turn }) {
  useTicks(isActive(turn));
  const childrenOf = Map.groupBy(turn.steps, (step) => step.parentStepId);
  return html`<${Siblings} tree=${{ turn, childrenOf }} steps=${childrenOf.get(null) ?? []} />`;
}
