- insert:
    - id: append-line
      name: ./append_line.ts
      permissions: { read: [$CWD], write: [$CWD] }
