// What went wrong on the way, even if the turn then completed.

import { pendingRetries } from "../state/turn.js";
import { counted } from "../ui/format.js";
import { html, prose } from "../ui/html.js";

const MAX_SHOWN = 4;
const MAX_CHARS = 200;

/** Only the stream tells of the router's. A call that still waits has a note of its own. */
function retriedCalls(turn) {
  if (turn.retries.length) {
    const pending = new Set(pendingRetries(turn));
    return turn.retries.filter((retry) => !pending.has(retry));
  }
  return turn.steps.flatMap(({ agent, status, modelCalls }) => {
    const retried = status === "failed" ? modelCalls.slice(0, -1) : modelCalls;
    return retried.filter(({ errorCode }) => errorCode).map(({ errorCode }) => ({ agent, code: errorCode }));
  });
}

/** A call that a person refused has its own card. */
export function failedTools({ steps, approvals }) {
  const refused = new Set(approvals.filter(({ status }) => status !== "approved").map(({ callId }) => callId));
  return steps.flatMap(({ agent, toolCalls }) =>
    toolCalls.filter((call) => call.isError && !refused.has(call.callId)).map((call) => ({ agent, call })),
  );
}

/** A step that ends the turn is named in its ending. */
const skippedSteps = (turn) => (turn.status === "failed" ? [] : turn.steps.filter(({ status }) => status === "failed"));

function sentencesOf(turn) {
  const toolFailure = ({ agent, call }) =>
    `${agent}: \`${call.name}\` failed. ${(call.exception ?? call.result).slice(0, MAX_CHARS)}`;
  return [
    ...(turn.routerFallback ? [`The fallback route was taken. ${turn.routerFallback}`] : []),
    ...skippedSteps(turn).map(({ agent, error }) => `${agent} failed, and the turn went on without it. ${error ?? ""}`),
    ...failedTools(turn).map(toolFailure),
    ...retriedCalls(turn).map(({ agent, code }) => `${agent ?? "Router"}: a model call was retried after \`${code}\`.`),
  ];
}

export function Troubles({ turn }) {
  const alike = [...Map.groupBy(sentencesOf(turn), (sentence) => sentence)];
  if (!alike.length) return null;
  const item = ([sentence, { length }]) => html`<li>${prose(sentence)}${length > 1 && ` (${length} times)`}</li>`;
  const rest = alike.length - MAX_SHOWN;
  return html`
    <ul class="troubles" aria-label="Problems">
      ${alike.slice(0, MAX_SHOWN).map(item)}
      ${rest > 0 && html`<li>Agent details has ${counted(rest, "more problem")}.</li>`}
    </ul>
  `;
}
