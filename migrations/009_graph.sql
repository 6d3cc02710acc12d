-- Lists the edges made by hand, and lets a scan leap from one relation and owner to the next.
create index on p8_core.edges (tenant_id, relation, owner_id, shared, from_key, to_key) where record_id is null;

-- One query's passage through the graph, and what is left of its budget. `cut` says that some edge went unread.
create type p8_core.walk as (reader p8_core.reader, relation text, edges_left int, scans_left int, cut boolean);

-- An edge as a walk took it, between the keys of two names. `label` is the start of the target's name, to sort by.
create type p8_core.hop as (source bigint, target bigint, relation text, outgoing boolean, label text);

-- One end of a search for routes. `cost` is the number of edges at its frontier.
create type p8_core.search_side as (seen bigint[], frontier bigint[], cost int, depth int, hops p8_core.hop[]);
