/** Mounts the plugins that the host's rows have added to the page, and unloads each when its row goes. */
import * as preact from "preact";
import * as hooks from "preact/hooks";
import * as runtime from "preact/jsx-runtime";
import * as tenon from "tenon";

export const name = "guests";
export const inject = ["host"] as const;

const PACKAGES = new Map<string, unknown>(
  Object.entries({ "preact": preact, "preact/hooks": hooks, "preact/jsx-runtime": runtime, "tenon": tenon }),
);

export function apply(ctx: tenon.Context<typeof inject>): void {
  const mounted = new Map<string, tenon.Fiber>();

  function mount(url: string): tenon.Fiber {
    const name = decodeURIComponent(url.replace(/^.*\/|\.js$/g, ""));
    const fiber = ctx.plugin({
      name,
      async apply(own: tenon.Context) {
        const exports = {} as tenon.Plugin & { default?: tenon.Plugin };
        (await import(url)).default(require, exports);
        await own.plugin(exports.default ?? exports, undefined, { name });
      },
    });
    fiber.then(
      undefined,
      (error) => ctx.host.warning.set(`The page's plugin "${name}" failed: ${tenon.messageOf(error)}`),
    );
    return fiber;
  }

  function reconcile(): void {
    const wanted = ctx.host.plugins.value;
    for (const [url, fiber] of mounted) if (!wanted.includes(url) && mounted.delete(url)) fiber.dispose();
    for (const url of wanted) if (!mounted.has(url)) mounted.set(url, mount(url));
  }

  ctx.effect(() => ctx.host.plugins.watch(reconcile));
  reconcile();
}

function require(name: string): unknown {
  if (PACKAGES.has(name)) return PACKAGES.get(name);
  throw new Error(`it imports "${name}", but the only packages are ${[...PACKAGES.keys()].join(", ")}.`);
}
