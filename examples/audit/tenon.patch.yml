# The folder must exist: mkdir audit
- insert:
    - id: audit
      name: ./audit.ts
      config: { file: audit/calls.jsonl }
      permissions: { write: [$CWD/audit] }
