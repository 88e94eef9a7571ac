big / n, n % n, weight / n, price * 1.0 / n
CAST(rate AS INTEGER), CAST(price AS INT), CAST(rate * 1000000 AS INTEGER), CAST(n AS REAL) / 2, CAST(n AS TEXT), CAST(rate AS DECIMAL(10, 2))
max(n, 0), min(n, price), iif(active, 'y', 'n'), ifnull(n, 0), n IS NULL, n IS 7, active = 1, name || n, instr(name, 'n'), status = "paid"
date(due, '+1 month'), date(due, 'start of month', '+1 month', '-1 day'), date(seen, '-1 year'), date(due, 'weekday 1'), datetime(seen, '+90 minutes'), date('now')
strftime('%Y-%m', due), strftime('%w %j %W', due), CAST(strftime('%m', seen) AS INTEGER), strftime('%s', seen), date(seen, 'start of year'), datetime(due)
julianday(due) - julianday('2026-01-01'), unixepoch(seen), substr(due, 1, 7), due LIKE '2026-03%', due > '2026-03', seen = due, date(sent), due <= '2026-02-31'
SELECT total(n), total(price), sum(active), group_concat(status) LIKE '%paid%', sum(n) FILTER (WHERE active) FROM items
SELECT id, n * 2 AS twice FROM items WHERE twice > 0 ORDER BY n NULLS LAST, id LIMIT -1
date(due, '+' || id || ' days'), date(due, (id - 2) || ' months'), datetime(seen, '-' || id || ' hours'), date(due, 'start of month', -((strftime('%m', due) - 1) % 3) || ' months')
CAST(rate AS NUMERIC), CAST(price AS DECIMAL) * 2
CAST(name AS CHAR(2)), name || ' ' = name, length(name || ' ')
date(name), date(' ' || due), date(replace(due, '-0', '-')), date(replace(due, '-', '/')), datetime(due || ' 10:30'), date('2026-3-1')
datetime(seen || '.75'), strftime('%s', seen || '.75'), unixepoch(seen || '.75'), julianday(seen || '.75') - julianday(seen) > 0
CAST('1.9' AS INTEGER), CAST('1e2' AS REAL)
