/** QuickJS tells nobody of a rejection that nothing handles, so the calls that may make a promise are found in the text. */
import type { AnyNode, Program } from "acorn";

export interface WatchedCall {
  node: AnyNode;
  /** It gives a list, which may hold promises. */
  isList: boolean;
  /** A statement throws its promise away, so nothing can ever handle it. */
  isDropped: boolean;
}

const CHAINS = ["then", "catch", "finally"];
const LISTS = ["map", "flatMap", "from"];
/** Built-in methods that never give a new promise. Watching them would only slow a loop. */
const PLAIN_METHODS = new Set(
  [String, Array, Map, Set, RegExp].flatMap(({ prototype }) => Object.getOwnPropertyNames(prototype))
    .concat([Object, Math, JSON].flatMap(Object.getOwnPropertyNames))
    .filter((name) => !LISTS.includes(name) && !name.startsWith("reduce") && name !== "exec"),
);

/** The statements of `body` first, and then all that they hold. */
export function nodesIn(body: Program["body"]): AnyNode[] {
  const nodes: AnyNode[] = [...body];
  for (const node of nodes) {
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") nodes.push(child);
  }
  return nodes;
}

export function watchedCalls(body: Program["body"], nodes: readonly AnyNode[]): WatchedCall[] {
  const functions = { async: new Set<string>(), sync: new Set<string>() };
  const dropped = new Map<AnyNode, "top" | "nested">();
  /** Awaited at once, or in the middle of an optional chain, which a wrapper would cut short. */
  const passedOver = new Set<AnyNode>();
  let makesPromises = false;
  for (const [index, node] of nodes.entries()) {
    const [name, value] = definitionIn(node) ?? [];
    if (name && value && "async" in value) functions[value.async ? "async" : "sync"].add(name);
    makesPromises ||= isAsync(node) || node.type === "ImportExpression" || /^(Promise|tools)$/.test(nameOf(node));
    if (node.type === "ExpressionStatement") dropped.set(unvoided(node.expression), body[index] ? "top" : "nested");
    if (node.type === "AwaitExpression") passedOver.add(node.argument);
    if (node.type === "ChainExpression") linksOf(node.expression).forEach((link) => passedOver.add(link));
  }
  if (!makesPromises) return [];

  const isAsyncFunction = (node?: AnyNode) => !!node && (isAsync(node) || functions.async.has(nameOf(node)));
  return nodes.flatMap((node) => {
    const call = callIn(node);
    if (!call || passedOver.has(node)) return [];
    const name = nameOf(call.callee);
    // What a plain function returns was watched where it was made.
    const isOwn = functions.sync.has(name) && !Object.hasOwn(Promise, name) && ![...CHAINS, ...LISTS].includes(name);
    const isPlain = isOwn || (call.callee.type !== "Identifier" && PLAIN_METHODS.has(name));
    if (isPlain && !isAsyncFunction(call.callee) && dropped.get(node) !== "top") return [];
    const isList = LISTS.includes(name) && !isAsyncFunction(call.callee);
    // Any other, such as `pool.next()`, may give a promise that is handled somewhere else.
    const isNew = isAsyncFunction(call.callee) || CHAINS.includes(name) || (isList && isAsyncFunction(call.first));
    return { node, isList, isDropped: dropped.get(node) === "top" || (dropped.has(node) && isNew) };
  });
}

function callIn(node: AnyNode): { callee: AnyNode; first?: AnyNode } | undefined {
  if (node.type === "ChainExpression") return callIn(node.expression);
  if (node.type === "TaggedTemplateExpression") return { callee: node.tag };
  if (node.type === "ImportExpression") return { callee: node };
  if (node.type === "NewExpression") return nameOf(node.callee).endsWith("Promise") ? { callee: node } : undefined;
  if (node.type !== "CallExpression" || node.callee.type === "Super") return undefined;
  return { callee: node.callee, first: node.arguments[0] };
}

function definitionIn(node: AnyNode): [name: string, value?: AnyNode | null] | undefined {
  if (node.type === "FunctionDeclaration") return [node.id?.name ?? "", node];
  if (node.type === "VariableDeclarator") return [nameOf(node.id), node.init];
  if (node.type === "AssignmentExpression") return [nameOf(node.left), node.right];
  if ("key" in node) return [nameOf(node.key), node.value];
}

function linksOf(node: AnyNode): AnyNode[] {
  if (node.type === "CallExpression") return [node, ...linksOf(node.callee)];
  return node.type === "MemberExpression" ? linksOf(node.object) : [];
}

function unvoided(node: AnyNode): AnyNode {
  return node.type === "UnaryExpression" && node.operator === "void" ? node.argument : node;
}

function isAsync(node: AnyNode): boolean {
  return "async" in node && node.async;
}

/** Of `f` or `a.b.f`. */
function nameOf(node: AnyNode): string {
  if (node.type === "MemberExpression") return node.computed ? "" : nameOf(node.property);
  return node.type === "Identifier" ? node.name : "";
}
