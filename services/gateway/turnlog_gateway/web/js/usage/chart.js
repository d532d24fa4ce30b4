// A bar for each day.

import { html } from "../ui/html.js";
import { dayText } from "./figures.js";

/** The least round number that holds `most`, and whose half is round too. */
function axisTop(most) {
  const magnitude = 10 ** Math.floor(Math.log10(most));
  return [2, 4, 6, 8, 10].map((factor) => factor * magnitude).find((top) => top >= most);
}

function Bar({ row, measure, top }) {
  const value = measure.value(row);
  return html`
    <div class="day" title="${dayText(row.key)}: ${measure.text(row)}">
      ${measure.isPartial(row) && html`<i class="unknown" />`}
      ${value > 0 && html`<i class="known" style=${{ height: `${(100 * value) / top}%` }} />`}
    </div>
  `;
}

export function Chart({ days, measure }) {
  const highest = days.reduce((best, row) => (measure.value(row) > measure.value(best) ? row : best));
  const most = measure.value(highest);
  const top = most && axisTop(most);
  const ticks = most ? [top, top / 2, 0].map((value) => measure.tick(value)) : [];
  const dates = [days[0], days.at(-1)].map(({ key }) => dayText(key));
  const peak = most ? ` The highest is ${measure.text(highest)}, on ${dayText(highest.key)}.` : "";
  const legend = html`<p class="legend hint"><i class="unknown" />An unknown amount, not to scale</p>`;
  return html`
    <div class="chart" role="img" aria-label="${measure.label} for each day from ${dates.join(" to ")}.${peak}">
      <div class="ticks hint">${ticks.map((tick) => html`<span>${tick}</span>`)}</div>
      <div class="days">${days.map((row) => html`<${Bar} row=${row} measure=${measure} top=${top} />`)}</div>
      <div class="dates hint">${dates.map((date) => html`<span>${date}</span>`)}</div>
    </div>
    ${days.some(measure.isPartial) && legend}
  `;
}
