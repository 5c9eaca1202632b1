/** One language server's process, and the protocol spoken with it. */
import { messageOf, TenonError } from "tenon";
import { ErrorCodes, type MessageConnection, ResponseError } from "vscode-jsonrpc";
import { sleep } from "../../../lib/abort/mod.ts";
import type { Process } from "../../machines/subprocess/mod.ts";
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

export const [CREATED, CHANGED, DELETED] = [1, 2, 3];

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
    diagnostic: {},
  },
};
/** The server was busy, and the same request may work in a moment. */
const TRY_AGAIN = [-32800, -32801, -32802];
/** A server that pushes diagnostics may do so in several rounds, and never says which is the last. */
const SETTLE_MS = 500;
/** How long to wait for a first analysis from a server that may never announce one. */
const FIRST_ANALYSIS_MS = 20_000;
const POLL_MS = 25;

export class Server {
  isAlive = true;
  #spec: Spec;
  #process: Process;
  #root: string;
  #connection: MessageConnection;
  #complaints = "";
  #version = 0;
  /** Whether it has taken in the files that there are now. */
  #knowsFiles = false;
  #pushes = true;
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
      const { capabilities } = await this.#connection.sendRequest<{ capabilities: Record<string, unknown> }>(
        "initialize",
        {
          // In a sandbox or on another machine, Tenon's own id would name some other process.
          processId: null,
          rootUri: uri,
          workspaceFolders: [{ uri, name: this.#root.split("/").at(-1) }],
          capabilities: CAPABILITIES,
          initializationOptions: this.#spec.initializationOptions,
        },
      );
      this.#pushes = !capabilities.diagnosticProvider;
      await this.#connection.sendNotification("initialized", {});
    });
  }

  /** Tells it what has changed on disk, opens the documents, asks about the first, and closes them. One at a time. */
  query(
    query: Query,
    documents: Document[],
    changes: readonly { uri: string; type: number }[],
  ): Promise<answers.Answer> {
    const [{ uri }] = documents;
    const tell = (method: string, params: object) => this.#connection.sendNotification(method, params);
    return this.#explained(async () => {
      // Servers must refuse an unknown request. By then the empty diagnostics that follow a close have come and gone.
      if (this.#pushes && this.#version) await this.#connection.sendRequest("$/tenon/sync", {}).catch(() => {});
      if (changes.length) await tell("workspace/didChangeWatchedFiles", { changes });
      if (changes.some(({ type }) => type !== CHANGED)) this.#knowsFiles = false;
      this.#pushed = { path: answers.pathOf(uri), at: Infinity, diagnostics: [] };
      const version = ++this.#version;
      for (const document of documents) await tell("textDocument/didOpen", { textDocument: { ...document, version } });
      // Opening a file does not make every server drop what it had worked out from the one on disk.
      for (const { uri, text } of documents.slice(1)) {
        await tell("textDocument/didChange", {
          textDocument: { uri, version: version + 1 },
          contentChanges: [{ text }],
        });
      }
      try {
        return await this.#ask(query, { uri });
      } finally {
        for (const { uri } of this.isAlive ? documents : []) {
          await tell("textDocument/didClose", { textDocument: { uri } });
        }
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
    if (operation === "findReferences" || operation === "goToImplementation") await this.#awaitFiles();
    const position = { line: line - 1, character: character - 1 };
    const context = operation === "findReferences" ? { includeDeclaration: true } : undefined;
    const found = await this.#request(METHODS[operation], { textDocument, position, context });
    return operation === "hover"
      ? answers.hover(found as answers.Hover)
      : answers.locations(found as answers.Location[], this.#root);
  }

  /** Pyright, for one, answers from the files that it has found so far, and analyses none until it has found all. */
  async #awaitFiles(): Promise<void> {
    const deadline = performance.now() + FIRST_ANALYSIS_MS;
    if (this.#pushes && !this.#knowsFiles) {
      await this.#until(() => this.#pushed!.at < Infinity || performance.now() > deadline);
    }
    this.#knowsFiles = true;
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
    for (let isRepeat = false;; isRepeat = true) {
      try {
        const wasIdle = this.#working.size === 0;
        const answer = await this.#connection.sendRequest(`textDocument/${method}`, params);
        if (isRepeat || (wasIdle && this.#working.size === 0)) return answer;
      } catch (error) {
        if (!TRY_AGAIN.includes((error as ResponseError).code)) throw error;
      }
      await this.#until(() => this.#working.size === 0);
    }
  }

  async #until(isMet: () => boolean): Promise<void> {
    do {
      await sleep(POLL_MS);
    } while (this.isAlive && !isMet());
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
