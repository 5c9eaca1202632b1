- insert:
    - id: word-count
      name: ./word_count.ts
      permissions: { read: [$CWD] } # the folder that Tenon is started in
