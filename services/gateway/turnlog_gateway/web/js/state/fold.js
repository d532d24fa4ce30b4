// The one fold: a turn as the API shows it, and the events of its stream, give the turn as it now stands.
// Beside the API's fields, it keeps the turn's `retries` and `answeringStepId`, and `heardAt` of it and each step.

import { secondsBetween } from "../ui/format.js";
import { waitsOf } from "./turn.js";

function put(items, key, item) {
  const isKnown = items.some((each) => each[key] === item[key]);
  return isKnown ? items.map((each) => (each[key] === item[key] ? item : each)) : [...items, item];
}

function newStep({ stepId, agent, status, parentStepId = null, at }) {
  const untouched = { output: "", toolCalls: [], modelCalls: [], usage: null, error: null, handedTo: null };
  return { ...untouched, stepId, agent, status, parentStepId, startedAt: at, endedAt: null };
}

function withResult(toolCalls, { callId, result, isError, exception = null }) {
  // A model may use one id in several rounds.
  const index = toolCalls.findLastIndex((call) => call.callId === callId);
  return toolCalls.with(index, { ...toolCalls[index], result, isError, exception });
}

/** For each event, the fields that it changes in its step. */
const OF_STEP = {
  "agent-start": (_, data) => newStep(data),
  content: ({ output }, { content, replace }) => ({ output: (replace ? "" : output) + content }),
  "tool-call": ({ toolCalls }, { callId, name, arguments: values }) => ({
    toolCalls: [...toolCalls, { callId, name, arguments: values, result: null, isError: false }],
  }),
  "tool-result": ({ toolCalls }, data) => ({ toolCalls: withResult(toolCalls, data) }),
  retrying: () => ({}),
  handoff: (_, { to }) => ({ handedTo: to }),
  "agent-complete": (_, { status, usage, at }) => ({ status, usage, endedAt: at }),
};

const withApproval = ({ approvals }, data) => ({ approvals: put(approvals, "approvalId", data) });
const withQuestion = ({ questions }, data) => ({ questions: put(questions, "questionId", data) });
const closed = (approval) => (approval.status === "open" ? { ...approval, status: "closed" } : approval);

function ended(turn, { status, version, usage, at }) {
  const success = status === "completed";
  const approvals = success ? turn.approvals : turn.approvals.map(closed);
  const processingTimeSeconds = secondsBetween(turn.startedAt, at);
  // A stream does not go back for the tool calls that staff release later, so a reading may have more.
  return { status, success, version, usage, approvals, processingTimeSeconds, isBrief: true };
}

/** The same for the turn itself. */
const OF_TURN = {
  init: (_, { at }) => ({ startedAt: at, approvals: [], questions: [], retries: [], isBrief: false }),
  route: (turn, { route, agentsToRun, resultAgent, produces, fallback }) => {
    const routerFallback = fallback ? (turn.routerFallback ?? "The router gave no usable answer.") : null;
    return { route, agentsToRun, resultAgent, produces, routerFallback };
  },
  "agent-start": (_, { stepId, final, answers }) => (final || answers ? { answeringStepId: stepId } : {}),
  retrying: ({ retries }, data) => ({ retries: [...retries, data] }),
  "approval-required": withApproval,
  "approval-decided": withApproval,
  "question-asked": withQuestion,
  "question-answered": withQuestion,
  "plan-final": (_, { plan, notice = null }) => ({ plan, notice, hasWholePlan: true }),
  clarified: (_, { reply, notice = null }) => ({ assistantReply: reply, notice }),
  error: (_, { code, error }) => ({ errorCode: code, error }),
  complete: ended,
};

/** A retry empties a step's text, and a reconnect repeats it. Neither is a sign that the model is answering. */
const isNewText = ({ output }, { content, replace }) => Boolean(content) && !(replace && content === output);

/** `now` stands in for the time of live text, which has none. Steps that no event touches stay the same objects. */
export function fold(before, events, now) {
  const turn = { ...before, isStreamed: true };
  const steps = new Map(turn.steps.map((step) => [step.stepId, step]));
  for (const { name, data } of events) {
    // A stream starts at the turn's first event, and so tells again what a reading has told.
    if (name === "init") steps.clear();
    const step = steps.get(data.stepId);
    const heard = name === "content" && !isNewText(step, data) ? {} : { heardAt: data.at ?? now };
    if (data.stepId && name in OF_STEP) steps.set(data.stepId, { ...step, ...OF_STEP[name](step, data), ...heard });
    Object.assign(turn, OF_TURN[name]?.(turn, data), heard);
  }
  turn.steps = [...steps.values()];
  if (turn.status === "running" || turn.status === "waiting")
    turn.status = waitsOf(turn).length ? "waiting" : "running";
  return turn;
}
