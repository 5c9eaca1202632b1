/** One language server's process, and the protocol spoken with it. */
import { messageOf, TenonError } from "tenon";
import { ErrorCodes, type MessageConnection, ResponseError } from "vscode-jsonrpc";
import type { Process } from "../subprocess/mod.ts";
import * as answers from "./_answers.ts";
import { connect } from "./_transport.ts";

export interface Spec {
  name: string;
  command: string;
  args: readonly string[];
  env: Record<string, string>;
  /** Language ids by extension. */
  languages: ReadonlyMap<string, string>;
  initializationOptions?: unknown;
  settings: Record<string, unknown>;
}

export interface Query {
  operation: keyof typeof METHODS | "diagnostics";
  line?: number;
  character?: number;
}

export interface Document {
  uri: string;
  languageId: string;
  text: string;
}

const METHODS = {
  goToDefinition: "definition",
  findReferences: "references",
  goToImplementation: "implementation",
  hover: "hover",
};
const CAPABILITIES = {
  window: { workDoneProgress: true },
  workspace: { configuration: true, didChangeWatchedFiles: { dynamicRegistration: true } },
  textDocument: {
    hover: { contentFormat: ["markdown", "plaintext"] },
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
  },
};
/** The server was busy, and the same request may work in a moment. */
const TRY_AGAIN = [-32800, -32801, -32802];
/** A server that pushes diagnostics may do so in several rounds, and never says which is the last. */
const SETTLE_MS = 500;

export class Server {
  isAlive = true;
  #spec: Spec;
  #process: Process;
  #root: string;
  #connection: MessageConnection;
  #complaints = "";
  #version = 0;
  #working = new Set<unknown>();
  #pushed?: { path: string; at: number; diagnostics: answers.Diagnostic[] };

  constructor(spec: Spec, process: Process, root: string) {
    [this.#spec, this.#process, this.#root] = [spec, process, root];
    const connection = this.#connection = connect(process);
    connection.onDispose(() => this.isAlive = false);
    connection.onRequest((method, params) => this.#answer(method, params));
    connection.onUnhandledProgress(({ token, value }) => this.#working[value.kind === "end" ? "delete" : "add"](token));
    connection.onNotification("textDocument/publishDiagnostics", ({ uri, version, diagnostics }) => {
      if ((version ?? this.#version) !== this.#version || answers.pathOf(uri) !== this.#pushed?.path) return;
      this.#pushed = { ...this.#pushed, at: performance.now(), diagnostics };
    });
    const note = (chunk: Uint8Array) =>
      void (this.#complaints = (this.#complaints + new TextDecoder().decode(chunk)).slice(-1000));
    process.stderr.pipeTo(new WritableStream({ write: note })).catch(() => {});
  }

  async initialize(): Promise<void> {
    const uri = answers.uriOf(this.#root);
    await this.#explained(async () => {
      await this.#connection.sendRequest("initialize", {
        // In a sandbox or on another machine, Tenon's own id would name some other process.
        processId: null,
        rootUri: uri,
        workspaceFolders: [{ uri, name: this.#root.split("/").at(-1) }],
        capabilities: CAPABILITIES,
        initializationOptions: this.#spec.initializationOptions,
      });
      await this.#connection.sendNotification("initialized", {});
    });
  }

  /** Tells it what has changed on disk, opens the document, asks, and closes it. One query at a time. */
  query(query: Query, document: Document, changes: readonly { uri: string; type: number }[]): Promise<answers.Answer> {
    const textDocument = { uri: document.uri };
    const tell = (method: string, params: object) => this.#connection.sendNotification(method, params);
    return this.#explained(async () => {
      if (changes.length) await tell("workspace/didChangeWatchedFiles", { changes });
      this.#pushed = { path: answers.pathOf(document.uri), at: Infinity, diagnostics: [] };
      await tell("textDocument/didOpen", { textDocument: { ...document, version: ++this.#version } });
      try {
        return await this.#ask(query, textDocument);
      } finally {
        if (this.isAlive) await tell("textDocument/didClose", { textDocument });
      }
    });
  }

  /** Fails whatever is being asked. */
  close(): Promise<void> {
    this.#connection.dispose();
    return this.#process.terminate();
  }

  async #ask({ operation, line = 1, character = 1 }: Query, textDocument: { uri: string }): Promise<answers.Answer> {
    if (operation === "diagnostics") {
      return answers.diagnostics(await this.#diagnose(textDocument), textDocument.uri, this.#root);
    }
    const position = { line: line - 1, character: character - 1 };
    const context = operation === "findReferences" ? { includeDeclaration: true } : undefined;
    const found = await this.#request(METHODS[operation], { textDocument, position, context });
    return operation === "hover"
      ? answers.hover(found as answers.Hover)
      : answers.locations(found as answers.Location[], this.#root);
  }

  async #diagnose(textDocument: { uri: string }): Promise<answers.Diagnostic[]> {
    try {
      return (await this.#request("diagnostic", { textDocument }) as { items: answers.Diagnostic[] }).items;
    } catch (error) {
      if (!this.isAlive || !(error instanceof ResponseError)) throw error;
      await this.#until(() => this.#working.size === 0 && performance.now() - this.#pushed!.at > SETTLE_MS);
      return this.#pushed!.diagnostics;
    }
  }

  /** An answer given while the server is still indexing may be incomplete, so it is asked again. */
  async #request(method: string, params: object): Promise<unknown> {
    while (true) {
      try {
        const wasIdle = this.#working.size === 0;
        const answer = await this.#connection.sendRequest(`textDocument/${method}`, params);
        if (wasIdle && this.#working.size === 0) return answer;
      } catch (error) {
        if (!TRY_AGAIN.includes((error as ResponseError).code)) throw error;
      }
      await this.#until(() => this.#working.size === 0);
    }
  }

  async #until(isMet: () => boolean): Promise<void> {
    do await new Promise((resolve) => setTimeout(resolve, 25)); while (this.isAlive && !isMet());
    if (!this.isAlive) throw new Error("It stopped.");
  }

  #answer(method: string, params: unknown): unknown {
    if (method === "workspace/applyEdit") return { applied: false, failureReason: "This client only reads." };
    if (method !== "workspace/configuration") return null;
    return (params as { items: { section?: string }[] }).items.map(({ section }) =>
      (section ? section.split(".") : []).reduce<unknown>((value, key) => Object(value)[key], this.#spec.settings) ??
        null
    );
  }

  async #explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      const server = `The language server "${this.#spec.name}"`;
      if (!this.isAlive) {
        await this.close();
        throw new TenonError("LSP_STOPPED", `${server} stopped. ${this.#complaints.trim()}`.trim(), { cause });
      }
      if ((cause as ResponseError).code === ErrorCodes.MethodNotFound) {
        throw new TenonError("LSP_UNSUPPORTED", `${server} does not offer that operation; try another, or grep.`);
      }
      throw new TenonError("LSP_FAILED", `${server} failed: ${messageOf(cause)}`, { cause });
    }
  }
}
