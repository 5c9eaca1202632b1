/** The plugins that other rows add to the page. */
import { messageOf } from "tenon";
import type { App } from "../../../kernel/boot/mod.ts";
import type { Feed } from "./_feed.ts";

const LOOK_MS = 10;

export class Guests {
  #modules = new Map<string, string>();
  #app: App;
  #feed: Feed;

  constructor(app: App, feed: Feed) {
    this.#app = app;
    this.#feed = feed;
  }

  code(path: string): string | undefined {
    return this.#modules.get(path);
  }

  /** Returns its undo. */
  add(owner: string, source: string): () => Promise<void> {
    // A page imports a URL only once, so each version has its own.
    const path = `/plugins/${crypto.randomUUID()}/${encodeURIComponent(owner)}.js`;
    const announce = () => this.#feed.setPlugins([...this.#modules.keys()]);
    let adding: Promise<unknown> | undefined;
    // Until a reload is over, the rows that the app lists are those from before it.
    const timer = setInterval(() => {
      if (!this.#app.isWhole()) return;
      clearInterval(timer);
      adding = this.#admit(owner, source).then((code) => this.#modules.set(path, code)).then(announce)
        .catch((error) => this.#feed.warn(`Cannot add "${owner}" to the page: ${messageOf(error)}`));
    }, LOOK_MS);
    return async () => {
      clearInterval(timer);
      await adding;
      this.#modules.delete(path);
      announce();
    };
  }

  /** The page hands the module its imports, so that it shares the page's own kernel and Preact. */
  async #admit(owner: string, source: string): Promise<string> {
    if (this.#app.rows().find(({ id }) => id === owner)?.permissions !== "inherit") {
      throw new Error('code there can approve tool calls, so its row must say "permissions: inherit".');
    }
    const { code } = (await import("sucrase")).transform(source, {
      transforms: ["typescript", "jsx", "imports"],
      disableESTransforms: true,
      jsxRuntime: "automatic",
      jsxImportSource: "preact",
      production: true,
    });
    return `export default (require, exports) => {${code}\n};`;
  }
}
