title: SQL (SQLite)
aliases: [sqlite, sqlite3]
extensions: [.sql]
source_file: main.sql
install: {apt: [sqlite3], conda: [sqlite]}

tools:
  sqlite: {names: [sqlite3]}
version: {ask: ["{sqlite}", --version], pattern: '\d+\.\d+\.\d+'}

run:
  # The database is db.sqlite among the files, or else a new one.
  command: ["{sqlite}", -batch, -bail, db.sqlite, '.read "{entry}"']
  out_of_memory: ['out of memory']

self_test:
  source: |
    create table input (line);
    .import /dev/stdin input
    select line from input;
