/**
 * Places in the page that plugins fill. A declared slot is a service and each fill a child plugin that injects it, so
 * the kernel does the waiting, and removes a whole branch when its root unloads.
 */
import type { ComponentChildren, FunctionComponent } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { type Context, type Disposer, messageOf } from "tenon";
import { Cell } from "./cell.tsx";

/**
 * What a slot shows: `single` its latest fill, `list` all by order, `keyed` the latest with the key asked for or else
 * with none, and `chain` the first by order whose `select` says yes.
 */
export type SlotKind = "single" | "list" | "keyed" | "chain";

// deno-lint-ignore no-explicit-any
type Props = any;

export interface FillOptions {
  key?: string;
  /** For a tab or a section's heading. */
  label?: string;
  /** Lowest first; 0 by default. */
  order?: number;
  select?(props: Props): boolean;
  /** The slots that this view shows, which exist as long as it does. */
  children?: Readonly<Record<string, SlotKind>>;
}

export interface Fill extends FillOptions {
  id: number;
  owner: string;
  View: FunctionComponent<Props>;
}

export interface Slots {
  /** Fills the slot whenever it is declared, until the caller unloads. */
  register(name: string, options: FillOptions, View: FunctionComponent<Props>): Disposer;
  /** Runs `apply` as a child plugin whenever the slot is declared. */
  inject(name: string, apply: (ctx: Context) => void): Disposer;
  /** Adds a style sheet until the caller unloads. */
  style(css: string): Disposer;
  /** Shows a slot. `pick` is the key for a keyed one, and `props` go to the views. */
  Slot: FunctionComponent<{ name: string; pick?: string; props?: Props }>;
  /** A hook: a slot's fills, by order and then latest first. */
  useFills(name: string): readonly Fill[];
}

interface Declared {
  kind: SlotKind;
  fills: Fill[];
}

declare module "tenon" {
  interface Services {
    slots: Slots;
    [slot: `slot:${string}`]: Declared;
  }
}

export const name = "slots";

export function apply(ctx: Context<[]>): void {
  const changes = new Cell(undefined);
  let count = 0;

  function useFills(name: string): readonly Fill[] {
    changes.use();
    return ctx.get(`slot:${name}`)?.fills.toSorted((a, b) => (a.order ?? 0) - (b.order ?? 0) || b.id - a.id) ?? [];
  }

  const Slot: Slots["Slot"] = ({ name, pick, props }) => {
    const fills = useFills(name);
    const kind = ctx.get(`slot:${name}`)?.kind;
    const chosen = kind === "keyed"
      ? fills.find(({ key }) => key === pick) ?? fills.find(({ key }) => key === undefined)
      : fills.find(({ select }) => select?.(props) ?? true);
    const shown = kind === "list" ? fills : chosen ? [chosen] : [];
    return shown.map((fill) => <Contained key={fill.id} fill={fill} props={props} />);
  };

  ctx.provide("slot:root", { kind: "single", fills: [] });
  ctx.provide("slots", (caller): Slots => {
    const inject: Slots["inject"] = (name, apply) =>
      caller.inject([`slot:${name}`], (own) => apply(own as Context)).dispose;
    return {
      Slot,
      useFills,
      inject,
      register: (name, options, View) =>
        inject(name, (own) => {
          for (const [child, kind] of Object.entries(options.children ?? {})) {
            own.provide(`slot:${child}`, { kind, fills: [] });
          }
          const { fills } = own[`slot:${name}`];
          const fill = { ...options, id: ++count, owner: caller.name, View };
          own.effect(() => {
            fills.push(fill);
            changes.set(undefined);
            return () => {
              fills.splice(fills.indexOf(fill), 1);
              changes.set(undefined);
            };
          });
        }),
      style: (css) =>
        caller.effect(() => {
          const sheet = new CSSStyleSheet();
          sheet.replaceSync(css);
          document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
          return () => document.adoptedStyleSheets = document.adoptedStyleSheets.filter((each) => each !== sheet);
        }),
    };
  });
}

/** A view that throws takes nothing else down with it. */
function Contained({ fill, props }: { fill: Fill; props: Props }): ComponentChildren {
  const [error] = useErrorBoundary();
  return error
    ? <p class="notice error">The view from "{fill.owner}" failed: {messageOf(error)}</p>
    : <fill.View {...props} />;
}
