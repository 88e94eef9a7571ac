SELECT i.id, i.price, count(p.qty) FROM items i LEFT JOIN parts p ON p.id = i.id GROUP BY i.id
WITH RECURSIVE r(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM r WHERE k < 4) SELECT k FROM r
WITH RECURSIVE up AS (SELECT id, 0 AS depth FROM items WHERE parent IS NULL UNION ALL SELECT i.id, depth + 1 FROM items i JOIN up ON i.parent = up.id) SELECT * FROM up
(n, id) < (1, 2), (n, id) = (7, 1), (n, id) <> (7, 1)
SELECT lower(name), sum(count(*)) OVER (PARTITION BY name) FROM items GROUP BY name
SELECT lower(name), (SELECT count(*) FROM items b WHERE b.name = a.name) FROM items a GROUP BY name HAVING name <> 'cy'
SELECT count(*) FROM (SELECT name FROM items INTERSECT SELECT upper(name) FROM items) d
SELECT count(*), count(DISTINCT x) FROM (SELECT 'a' x UNION SELECT 'A' UNION ALL SELECT 'A') d
WITH a AS (WITH b AS (SELECT id FROM items) SELECT id + 1 AS id FROM b) SELECT * FROM a WHERE id IN (WITH b AS (SELECT id FROM parts) SELECT id FROM b)
SELECT 1 UNION SELECT 2 INTERSECT SELECT 2
SELECT count(*) FROM items a, parts b RIGHT JOIN items c ON c.id = b.id
coalesce(due, '9999-12-31') > seen, CASE WHEN active THEN due ELSE '2026-03-01' END >= due
