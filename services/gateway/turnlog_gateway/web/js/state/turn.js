// What can be read off one turn.

export const isActive = (turn) => turn.status === "running" || turn.status === "waiting";

export const openApprovals = (turn) => turn.approvals.filter(({ status }) => status === "open");

export function openQuestion(turn) {
  return turn && isActive(turn) ? turn.questions.find(({ answer }) => answer === null) : undefined;
}

/** The questions and approvals that hold up the turn, or a step of it. */
export function waitsOf(turn) {
  const approvals = openApprovals(turn).filter(({ background }) => !background);
  return [openQuestion(turn), ...approvals].filter(Boolean);
}

/** What has been written of the answer so far, if this turn is to produce that kind. */
export function draftOf(turn, produces) {
  if (!turn || !isActive(turn) || turn.produces !== produces) return "";
  const answers = (step) => step.stepId === turn.answeringStepId || (step.agent === turn.resultAgent && !step.handedTo);
  return turn.steps.findLast((step) => answers(step) && step.output)?.output ?? "";
}

/** One of running, waiting, completed, failed and cancelled. */
export function stepState(turn, step) {
  const isHeld = step.status === "running" && waitsOf(turn).some(({ stepId }) => stepId === step.stepId);
  return isHeld ? "waiting" : step.status;
}

const MOST_PRESSING_FIRST = ["waiting", "running", "failed", "cancelled", "completed"];

/** The state that stands for several steps. */
export function stateOfSteps(turn, steps) {
  const states = new Set(steps.map((step) => stepState(turn, step)));
  return MOST_PRESSING_FIRST.find((each) => states.has(each));
}

/** Also skipped or pending, for an agent with no step. */
export function agentState(turn, agent, steps) {
  if (steps.length) return stateOfSteps(turn, steps);
  // After a hand-off, a later turn starts with another agent than the only one of its route.
  const isPassedOver = turn.agentsToRun.length === 1 && turn.steps.length > 0;
  const mayRun = !turn.route || (turn.agentsToRun.includes(agent) && !isPassedOver);
  return isActive(turn) && mayRun ? "pending" : "skipped";
}

/** Changes when the stream tells of something that is recorded, but not with each piece of text. */
export function progressMark({ status, route, retries, steps, approvals, questions }) {
  const results = (step) => step.toolCalls.map(({ result }) => result !== null);
  const ofSteps = steps.map((step) => [step.status, Boolean(step.output), results(step)]);
  const ofWaits = [approvals.map((each) => each.status), questions.map(({ answer }) => answer !== null)];
  return JSON.stringify([status, route, retries.length, ofSteps, ofWaits]);
}

/** The time by the server's clock, which the steps' times are in. */
export const serverNow = (turn) => new Date(Date.now() + turn.clockOffset).toISOString();

/** A step that has delegated only waits for its delegate. */
export function workingSteps(turn) {
  const running = turn.steps.filter(({ status }) => status === "running");
  const parents = new Set(running.map(({ parentStepId }) => parentStepId));
  return running.filter((step) => !parents.has(step.stepId) && stepState(turn, step) === "running");
}

/** The failed calls that have not been made again with any result. */
export function pendingRetries(turn) {
  if (!isActive(turn)) return [];
  const heardAt = new Map(workingSteps(turn).map((step) => [step.stepId, step.heardAt]));
  return turn.retries.filter(({ stepId, at }) => (stepId ? heardAt.get(stepId) : !turn.route && turn.heardAt) === at);
}
