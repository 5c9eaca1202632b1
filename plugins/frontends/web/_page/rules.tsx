/** The rules in force for the open session, or the next one, by where they come from. */
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Context, inert } from "tenon";
import { projection } from "../../../core/sessions/mod.ts";
import { Action, Problem, useFocusAfter, useRevision, useWork } from "./pane_parts.tsx";

export const name = "rules";
export const inject = ["host", "slots", "composer"] as const;

const EFFECTS = { deny: ["Never", "error"], ask: ["Ask first", "accent"], allow: ["Allow", "good"] };

/** The seq of the last event that may have saved or removed a rule. */
const ruledAt = projection(
  () => 0,
  (last, { type, seq }) => /^(approval\/(decided|rules)|command\/done)$/.test(type) ? seq : last,
);

export function apply({ host, slots, composer }: Context<typeof inject>): void {
  slots.register("settings.section", { key: "rules", label: "Rules", order: -3 }, () => {
    const [session, info] = [host.session.use(), host.info.use()];
    const [id, setId] = useState<string>();
    const opening = useWork();
    useEffect(() => {
      if (info) opening.run(async () => setId(await composer.sessionId()));
    }, [Boolean(info), host.revisions.host.use()]);
    return id ? <Rules id={id} revision={session ? ruledAt(session) : 0} /> : <Problem text={opening.error} />;
  });

  function Rules({ id, revision }: { id: string; revision: number }): VNode {
    const { value: rules, error } = host.useCall("rules", { id }, `${revision} ${useRevision(host)}`);
    const work = useWork();
    const lead = useFocusAfter<HTMLParagraphElement>(work.isBusy);
    if (!rules) return <Problem text={error} />;
    return (
      <>
        <p class="hint" ref={lead} tabIndex={-1}>
          {rules.length
            ? "Where rules disagree, the strictest holds. Those in a file are changed there."
            : "There are no rules. When you allow a call for the session or the project, its rule is listed here."}
        </p>
        <Problem text={work.error} />
        {[...Map.groupBy(rules, ({ heading }) => heading)].map(([heading, group]) => (
          <section key={heading} class="entry" aria-label={heading}>
            <h3>{inert(heading)}</h3>
            {group.map(({ effect, text, origin, isSaved }) => (
              <p key={`${effect} ${text}`} class="heading rule">
                <span class={`badge ${EFFECTS[effect][1]}`}>{EFFECTS[effect][0]}</span>
                <code>{inert(text)}</code>
                {isSaved && (
                  <Action
                    class="quiet"
                    label={`Remove ${text}`}
                    work={work}
                    onClick={() => host.call("removeRule", { id, text, origin })}
                  >
                    Remove
                  </Action>
                )}
              </p>
            ))}
          </section>
        ))}
      </>
    );
  }
}
