/** QuickJS tells nobody of a rejection that nothing handles, so the calls that drop a promise are found in the text. */
import type { AnyNode, CallExpression, Program } from "acorn";

const CHAINS = ["then", "catch", "finally"];

/**
 * The calls whose result a statement throws away: any at the top level, and elsewhere those that plainly make a
 * promise. Others, such as `pool.shift()`, may give one that is handled somewhere else.
 */
export function droppedCalls(body: Program["body"]): CallExpression[] {
  const asyncNames = new Set<string>();
  const dropped: { call: CallExpression; isTop: boolean }[] = [];
  const todo: AnyNode[] = [...body];
  for (const [index, node] of todo.entries()) {
    if (node.type === "FunctionDeclaration" && node.async && node.id) asyncNames.add(node.id.name);
    if (node.type === "MethodDefinition" && node.value.async) asyncNames.add(nameOf(node.key));
    if (node.type === "VariableDeclarator" && isAsync(node.init)) asyncNames.add(nameOf(node.id));
    if (node.type === "ExpressionStatement") {
      const { expression } = node;
      const call = expression.type === "UnaryExpression" && expression.operator === "void"
        ? expression.argument
        : expression;
      if (call.type === "CallExpression") dropped.push({ call, isTop: index < body.length });
    }
    for (const child of Object.values(node).flat()) if (typeof child?.type === "string") todo.push(child);
  }
  asyncNames.delete("");
  const makesPromise = (node?: AnyNode) => node && (isAsync(node) || asyncNames.has(nameOf(node)));
  return dropped.filter(({ call: { callee, arguments: [first] }, isTop }) =>
    isTop || makesPromise(callee) || CHAINS.includes(nameOf(callee)) ||
    (nameOf(callee) === "map" && makesPromise(first))
  ).map(({ call }) => call);
}

function isAsync(node?: AnyNode | null): boolean {
  return !!node && "async" in node && node.async;
}

/** Of `f` or `a.b.f`. */
function nameOf(node: AnyNode): string {
  return node.type === "MemberExpression" ? nameOf(node.property) : node.type === "Identifier" ? node.name : "";
}
