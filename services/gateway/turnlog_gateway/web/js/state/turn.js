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
  return isActive(turn) && (!turn.route || turn.agentsToRun.includes(agent)) ? "pending" : "skipped";
}

/** The time by the server's clock, which the steps' times are in. */
export const serverNow = (turn) => new Date(Date.now() + turn.clockOffset).toISOString();
