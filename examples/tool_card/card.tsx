/// <reference lib="dom" />
/** The half of the plugin that runs in the page. */
import type { VNode } from "preact";
import type { Context } from "tenon";
import type { ToolViewProps } from "../../plugins/frontends/web/_page/cards.tsx";

export const inject = ["slots"] as const;

export function apply({ slots }: Context<typeof inject>): void {
  slots.register("tool.call.toolview", { key: "bar_chart" }, Chart);
  slots.style(`
    .bar-chart { display: grid; grid-template-columns: auto 1fr auto; gap: 4px 12px; align-items: center; padding: 12px 14px; }
    .bar-chart i { height: 10px; border-radius: 3px; background: var(--accent); }
  `);
}

function Chart({ call }: ToolViewProps): VNode {
  const bars = call.arguments.bars as { label: string; value: number }[];
  const most = Math.max(...bars.map(({ value }) => value));
  return (
    <div class="bar-chart">
      {bars.map(({ label, value }) => (
        <>
          <span>{label}</span>
          <i style={{ width: `${100 * value / most}%` }} />
          <span>{value}</span>
        </>
      ))}
    </div>
  );
}
