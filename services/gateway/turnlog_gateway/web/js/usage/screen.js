// What the owner's model calls have used and cost: over time, and by user, workflow and model.

import { api } from "../data/api.js";
import { OwnersScreen } from "../staff/owners-screen.js";
import { Disclosure, Loaded, Segments } from "../ui/controls.js";
import { counted } from "../ui/format.js";
import { useLoaded } from "../ui/hooks.js";
import { html, useState } from "../ui/html.js";
import { Chart } from "./chart.js";
import { dayText, lastDays, MEASURES, totalOf, withEmptyDays } from "./figures.js";
import { UsageTable } from "./table.js";

const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const GROUPS = { user: "User", workflow: "Workflow", model: "Model" };
const UNNAMED = { user: "No end user", model: "No model named" };
const MEASURE_LABELS = Object.fromEntries(Object.entries(MEASURES).map(([name, { label }]) => [name, label]));

function useUsage(by, since) {
  const path = `/api/usage?${new URLSearchParams({ by, since })}`;
  return useLoaded(path, (signal) => api(path, { signal }));
}

function Totals({ total }) {
  const figure = ({ label, text }) => html`<div><dt>${label}</dt><dd>${text(total)}</dd></div>`;
  const unpriced = html`
    <p class="callout warn">
      The price of ${counted(total.unpricedCalls, "call")} is unknown. Later calls get one if the workers have
      <code> TURNLOG_PROVIDER_${"<NAME>"}_PRICES</code>.
    </p>
  `;
  return html`<dl class="totals">${Object.values(MEASURES).map(figure)}</dl>${total.unpricedCalls > 0 && unpriced}`;
}

function OverTime({ rows, days, measure, choose }) {
  const table = () => html`<${UsageTable} rows=${rows.toReversed()} heading="Day" nameOf=${dayText} />`;
  return html`
    <section>
      <header>
        <h2>By day <span class="hint">in UTC</span></h2>
        <${Segments} aria-label="Measure" labels=${MEASURE_LABELS} value=${measure} choose=${choose} />
      </header>
      <${Chart} days=${withEmptyDays(rows, days)} measure=${MEASURES[measure]} />
      <${Disclosure} class="details" summary="As a table" body=${table} />
    </section>
  `;
}

function Breakdown({ since, group, choose }) {
  const nameOf = (key) => key ?? UNNAMED[group];
  const show = (rows) => html`<${UsageTable} rows=${rows} heading=${GROUPS[group]} nameOf=${nameOf} />`;
  return html`
    <section>
      <header>
        <h2>By ${group}</h2>
        <${Segments} aria-label="Group by" labels=${GROUPS} value=${group} choose=${choose} />
      </header>
      <${Loaded} loaded=${useUsage(group, since)} show=${show} />
    </section>
  `;
}

function Usage() {
  const [period, setPeriod] = useState("30");
  const [chosenMeasure, setMeasure] = useState(null);
  const [group, setGroup] = useState("user");
  const days = lastDays(Number(period));
  const show = (rows) => {
    if (!rows.length) return html`<p class="summary">No model was called in these days.</p>`;
    const total = totalOf(rows);
    const measure = chosenMeasure ?? (total.knownCost ? "cost" : "tokens");
    return html`
      <${Totals} total=${total} />
      <${OverTime} rows=${rows} days=${days} measure=${measure} choose=${setMeasure} />
      <${Breakdown} since=${days[0]} group=${group} choose=${setGroup} />
    `;
  };
  return html`
    <div class="usage">
      <${Segments} aria-label="Period" labels=${PERIODS} value=${period} choose=${setPeriod} />
      <${Loaded} loaded=${useUsage("day", days[0])} show=${show} />
    </div>
  `;
}

export const UsageScreen = ({ state }) => html`<${OwnersScreen} state=${state} title="Usage"><${Usage} /><//>`;
