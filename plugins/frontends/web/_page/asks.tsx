/** Approvals, questions and plan reviews, which stand above the composer until they are answered. */
import type { VNode } from "preact";
import { type Context, inert } from "tenon";
import { counted } from "../../../../lib/text/mod.ts";
import { headlineOf, type Lasting } from "../../../core/approval/mod.ts";
import { textIn } from "../../../core/tools/mod.ts";
import { diffLines } from "../../../history/transcript/mod.ts";
import type { Ask } from "../_wire.ts";
import { Panel, useReply } from "./ask_panel.tsx";
import css from "./asks.css" with { type: "text" };
import { Code, Diff, Fold } from "./parts.tsx";
import { PlanReview, Questions } from "./questions.tsx";

export const name = "asks";
export const inject = ["host", "slots", "layout"] as const;

type Outcome = "allowed-once" | Lasting | "rejected";

const WHY_NOT = "Why not? (optional)";

export function apply({ host, slots, layout }: Context<typeof inject>): void {
  slots.style(css);
  slots.register("conversation.input.ask", {}, () => {
    const [[ask], view] = [host.live.use().asks, layout.view.use()];
    // Whoever looks at another view, as at the changes that it is about, needs the room.
    if (ask && view !== "chat") {
      return (
        <p class="banner">
          The agent waits for you.{" "}
          <button type="button" class="button primary" onClick={() => layout.view.set("chat")}>Go to the chat</button>
        </p>
      );
    }
    if (ask?.kind !== "questions") return ask && <Approval key={ask.id} {...ask} />;
    const View = ask.questions.length === 1 && ask.questions[0].plan ? PlanReview : Questions;
    return <View key={ask.id} host={host} ask={ask} />;
  });

  function Approval(ask: Ask & { kind: "approval" }): VNode {
    const { id, toolName, arguments: args = {}, reason, diff, traits, isRunning, offers, rules } = ask;
    const [why, setWhy] = useReply(host, id, "");
    const decide = (outcome: Outcome) => () => host.send("approve", { askId: id, outcome, reason: why });
    const onKeyDown = ({ key, isComposing }: KeyboardEvent) =>
      key === "Enter" && !isComposing && why.trim() && decide("rejected")();
    const shown = Object.entries(args).map(([key, value]) => ({
      key,
      text: typeof value === "string" ? value : JSON.stringify(value),
    }));
    const main = shown.find(({ key }) => key === (traits.roles?.command ?? traits.roles?.program));
    const others = (
      <dl>
        {shown.filter((each) => each !== main).map(({ key, text }) => (
          <div key={key}>
            <dt>{inert(key)}</dt>
            <dd>{inert(text)}</dd>
          </div>
        ))}
      </dl>
    );
    const buttons = (
      <>
        {rules.length > 0 && (
          <div class="rules" tabIndex={0}>
            <span class="hint">Allowing it for the session or the project saves {counted(rules.length, "rule")}:</span>
            {rules.map((rule) => <code key={rule}>{inert(rule)}</code>)}
          </div>
        )}
        <button type="button" class="button primary" onClick={decide("allowed-once")}>
          {isRunning ? "Allow until the command ends" : "Allow once"}
        </button>
        {offers.map(({ outcome, label }) => (
          <button key={outcome} type="button" class="button" onClick={decide(outcome)}>Allow {inert(label)}</button>
        ))}
        <span class="denial">
          <input
            class="field"
            value={why}
            onInput={(event) => setWhy(event.currentTarget.value)}
            aria-label={WHY_NOT}
            placeholder={WHY_NOT}
            onKeyDown={onKeyDown}
          />
          <button type="button" class="button" onClick={decide("rejected")}>Deny</button>
        </span>
      </>
    );
    return (
      <Panel host={host} label="Approval" buttons={buttons}>
        {ask.host ? <h2>{inert(headlineOf(ask))}</h2> : (
          <h2>
            Allow <code>{inert(toolName)}</code>
            {diff && " to change "}
            {diff && <code>{inert(textIn("path", traits, args) ?? "")}</code>}?
          </h2>
        )}
        {reason && <p class="hint reason">{inert(reason)}</p>}
        {main?.text.includes("\n") && <p class="hint">{main.text.split("\n").length} lines:</p>}
        {main && <Code text={main.text} />}
        {diff
          ? (
            <>
              <Diff lines={diffLines(diff)} path={textIn("path", traits, args)} />
              <Fold class="aside" summary="All arguments">{others}</Fold>
            </>
          )
          : others}
      </Panel>
    );
  }
}
