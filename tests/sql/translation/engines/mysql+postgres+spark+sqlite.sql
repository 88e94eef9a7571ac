-- What every dialect can say. The engines decide what each line means.
n / 2
big / 100, big * 1.0 / 100, big / 100.0 * rate
n % 3, -n, abs(n), n * big, n + price, price * rate, price - rate
price * rate * rate
round(n), round(price), round(weight), weight * 2, weight / 4
floor(price), ceil(price), floor(weight), ceil(rate), floor(big / 7.0)
sign(n), sign(price)
coalesce(price, rate), coalesce(n, price, 0), coalesce(n, 0) / 2, nullif(n, 7), nullif(name, 'ann')
CASE WHEN n > 0 THEN price ELSE rate END, CASE status WHEN 'Paid' THEN 1 WHEN 'open' THEN 2 END
status = 'PAID', status IN ('Open', 'void'), name = 'ann', name <> 'ANN', name IN ('BOB', 'Ann'), name IS NULL
name LIKE 'a%', name NOT LIKE '_N%', status LIKE 'P%', name LIKE '%!%' ESCAPE '!', name LIKE 'a\_b'
n BETWEEN -1 AND 7, NOT (n > 0), n IN (1, NULL), n NOT IN (1, NULL), n > 0 OR price > 0, n > 0 AND active
lower(name), upper(status), length(name), substr(name, 2), substr(name, 2, 1), replace(name, 'n', 'm'), trim(name)
due < '2026-03-01', due BETWEEN '2026-01-01' AND '2026-03-31', seen >= '2026-03-01', seen <= '2026-03-01 00:00:00'
due <= '2026-03-01 10:00:00', due >= '2026-03-01 10:00:00', due >= '2026-03-01 00:00:00', due < seen
due >= :period_start AND due < :period_end, current_date
power(n, 2), sqrt(rate), ln(rate), exp(weight)
SELECT sum(n), sum(price), sum(big) / 2, sum(n) / 2, count(*), count(n), count(DISTINCT name), min(due), max(price) FROM items
SELECT avg(n), avg(price), avg(rate), avg(big), avg(weight) FROM items
SELECT status, count(*), sum(DISTINCT n) FROM items GROUP BY 1 HAVING count(*) > 1
SELECT lower(min(name)), count(*) FROM items GROUP BY name
SELECT count(*) FROM (SELECT DISTINCT name FROM items) d
SELECT count(*) FROM (SELECT name FROM items UNION SELECT label FROM parts) d
SELECT lower(max(name)) FROM items WHERE name NOT IN ('a_b', '10%')
SELECT status AS s, sum(n) AS total FROM items GROUP BY s ORDER BY total DESC, s
SELECT id, n FROM items ORDER BY n, id LIMIT 3
SELECT id, n FROM items ORDER BY n DESC, id LIMIT 2 OFFSET 1
SELECT id, rank() OVER (ORDER BY n), dense_rank() OVER (ORDER BY price DESC), row_number() OVER (PARTITION BY name ORDER BY id) FROM items
SELECT id, sum(price) OVER (ORDER BY n), count(*) OVER () FROM items
SELECT id, avg(n) OVER (PARTITION BY status) FROM items
SELECT id, lag(price) OVER w, lead(n) OVER w, last_value(n) OVER w, first_value(n) OVER w FROM items WINDOW w AS (ORDER BY id)
SELECT id, sum(n) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), ntile(2) OVER (ORDER BY id) FROM items
SELECT i.id, p.qty FROM items i LEFT JOIN parts p ON p.id = i.id AND p.qty > 2
SELECT * FROM items JOIN parts USING (id)
SELECT id, qty FROM parts RIGHT JOIN items USING (id)
SELECT id, label FROM items NATURAL JOIN parts
SELECT a.id, b.id FROM items a, items b WHERE a.name = b.name
SELECT i.id, c.qty FROM items i LEFT JOIN (parts p JOIN parts c ON c.qty = p.qty) ON p.id = i.id
SELECT id FROM items WHERE n NOT IN (SELECT qty FROM parts)
SELECT id FROM items WHERE name IN (SELECT upper(name) FROM items)
SELECT id FROM items WHERE (id, n) IN (SELECT id, qty FROM parts) OR NOT EXISTS (SELECT 1 FROM parts p WHERE p.id = items.id)
SELECT id, (SELECT sum(qty) FROM parts p WHERE p.id = i.id) FROM items i
SELECT price FROM items UNION ALL SELECT rate FROM items UNION ALL SELECT n FROM items
SELECT sum(price) FROM items UNION SELECT sum(rate) FROM items
SELECT n FROM items EXCEPT SELECT qty FROM parts ORDER BY 1
SELECT id FROM items INTERSECT SELECT qty FROM parts
WITH items AS (SELECT id * 2 AS id FROM parts), b(x) AS (SELECT id FROM items) SELECT x FROM b
