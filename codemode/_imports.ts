/** A program is a function's body, where `import` cannot stand, so each becomes a call of `$import`. */
import type { ImportDeclaration } from "acorn";

/** The statement that binds what `node` does. A name that `isUsed` denies may be a type, which no module has. */
export function bindingsOf({ source, specifiers }: ImportDeclaration, isUsed: (name: string) => boolean): string {
  const from = JSON.stringify(source.value);
  return specifiers.filter(({ local }) => isUsed(local.name)).map((specifier) => {
    const { name } = specifier.local;
    if (specifier.type !== "ImportSpecifier") return `const ${name} = $import(${from});`;
    const { imported } = specifier;
    const key = JSON.stringify(imported.type === "Identifier" ? imported.name : imported.value);
    return `const ${name} = $import(${from}, [${key}])[${key}];`;
  }).join("");
}
