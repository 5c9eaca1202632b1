/** The browser app's two extension points on the host: routes, and plugins for the page's own tree. */
import type { Disposer } from "tenon";

export interface Visitor {
  /** The request comes from this machine, and names it. */
  local: boolean;
}

/** Runs only once the request has passed every check. A throw is a 500, and nothing worse. */
export type Handler = (request: Request, visitor: Visitor) => Response | Promise<Response>;

export interface WebServer {
  /** Answers `path`, or all that is under it if it ends in `/`. Whatever acts or tells of sessions goes under `/api/`. */
  register(path: string, handler: Handler): Disposer;
  /** Takes the WebSockets that are opened to `path`, which is under `/api/`. They close when the caller unloads. */
  registerUpgrade(path: string, connect: (socket: WebSocket, url: URL) => void): Disposer;
  /** Answers what no route does. */
  registerFallback(handler: Handler): Disposer;
}

export interface WebPage {
  /**
   * Mounts a plugin in every open page until the caller unloads. `source` is one TSX module, which may import `tenon`,
   * `preact` and `preact/hooks`. The page can approve tool calls, so the caller's row must say `permissions: inherit`.
   * If it does not, or the source does not compile, nothing is mounted and the user is warned.
   */
  add(source: string): Disposer;
}

declare module "tenon" {
  interface Services {
    webServer: WebServer;
    webPage: WebPage;
  }
}
