/**
 * What a plugin from outside gets as `tenon`, trusted or confined. Every name here is a promise to its authors.
 * @module
 */

export * from "../kernel/mod.ts";
export type { App, Operation, Permissions, Row } from "../kernel/boot/mod.ts";
export type { Agent, Driver, Outcome, Turn } from "./core/agents/mod.ts";
export type { ApprovalAnswer, ApprovalOutcome, ApprovalPrompt, ApprovalRequest, RuleSet } from "./core/approval/mod.ts";
export type { Command } from "./core/commands/mod.ts";
export { LlmError, pluginMessage, textOf, userMessage } from "./core/llm/mod.ts";
export type { Adapter, Block, Chunk, Content, Message, ModelInfo, Request, Usage } from "./core/llm/mod.ts";
export { projection } from "./core/sessions/mod.ts";
export type { Session, SessionEvent, SessionEvents, SessionStore } from "./core/sessions/mod.ts";
export { cacheHitRate, tokenUsage } from "./core/tokens/mod.ts";
export { agentOf, defineTool, textIn } from "./core/tools/mod.ts";
export type { Execution, PostDecision, PreDecision, Roles, Tool, ToolKind, ToolResult } from "./core/tools/mod.ts";
export { type Disk, filesOn, type Fs } from "./machines/fs/mod.ts";
export { readable } from "./policy/sandbox/mod.ts";
