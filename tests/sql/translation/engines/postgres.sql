raises: big / n
raises: price / n
raises: weight / n
raises: n % n
raises: big::int * 1000000000
rate::numeric, rate::int, price::int, weight::int, weight::numeric, n::numeric / 2, n::float / 2, active::int, '12'::int
div(big, 7), div(price, 0.3), div(n, 2) / 2, trunc(rate, 2), trunc(price), trunc(big / 7.0, 3), n ^ 2, floor(n) / 2, round(n) / 2
round(1.0 * n / 8 * 100), round((weight * 1.1)::numeric, 2)
name || n, 'a' || price, status || '-' || due, n::text, price::text, due::text, seen::text, name::varchar(2)
name ILIKE 'AN%', name IS DISTINCT FROM 'Ann', status = ANY (ARRAY['open', 'void']), n <> ALL ('{1,7}'), active IS NOT TRUE, active = 't'
to_char(due, 'YYYY-MM'), to_char(due, 'Q'), to_char(due, 'Mon YYYY'), to_char(due, 'YYYY-"Q"Q'), to_char(seen, 'DD.MM.YY HH24:MI:SS')
to_char(due, 'MONTH'), to_char(due, 'FMMonth DD'), to_char(due, 'Day dy'), to_char(due, 'IYYY-IW'), to_char(due, 'yyyymmdd')::int, to_char(seen, 'HH12 AM')
to_char(id, 'FM00'), to_char(id, '000'), to_date('01.03.2026', 'DD.MM.YYYY'), to_timestamp('2026-03-01 10:00', 'YYYY-MM-DD HH24:MI'), to_date(to_char(due, 'YYYYMM'), 'YYYYMM')
date_trunc('month', due), date_trunc('week', seen), date_trunc('quarter', sent), date_trunc('hour', seen), date_trunc('year', due)::date
due + 1, due - DATE '2026-01-01', (due - DATE '2026-01-01') / 7, due + n * INTERVAL '1 day', due + INTERVAL '1 month - 1 day', due + make_interval(days => id), due + '2 days'::interval
extract(dow FROM due), extract(isodow FROM due), extract(doy FROM due), date_part('month', due) / 2, extract(epoch FROM seen), extract(isoyear FROM due)
extract(epoch FROM seen - due) / 3600, extract(day FROM seen - due), seen - due > INTERVAL '30 days', make_date(2026, id % 12 + 1, 1)
sent AT TIME ZONE 'Europe/Berlin', seen AT TIME ZONE 'America/New_York', (seen AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo')::date, timezone('Europe/Berlin', sent)
due AT TIME ZONE 'Europe/Berlin', date_trunc('month', due) AT TIME ZONE 'Europe/Berlin', sent::date, sent > '2026-03-29 01:00:00+00'
TIMESTAMP '2026-10-25 02:30:00' AT TIME ZONE 'Europe/Berlin', TIMESTAMP '2026-03-29 02:30:00' AT TIME ZONE 'Europe/Berlin'
split_part(name, 'n', 1), strpos(name, 'n'), left(name, -1), btrim(name, 'an'), starts_with(name, 'A'), now()::date
SELECT sum(n) FILTER (WHERE active), avg(price) FILTER (WHERE n > 0), bool_or(active), string_agg(name, ',' ORDER BY id), count(DISTINCT (n, status)) FROM items
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY price), percentile_disc(0.5) WITHIN GROUP (ORDER BY n), stddev(n), variance(price) FROM items
SELECT DISTINCT ON (status) status, id FROM items ORDER BY status, n DESC, id
SELECT id FROM items ORDER BY n NULLS FIRST, id FETCH FIRST 2 ROWS ONLY
SELECT status FROM items ORDER BY status FETCH FIRST 2 ROWS WITH TIES
SELECT status, active, count(*), grouping(status) FROM items GROUP BY ROLLUP (status, active)
SELECT status, active, count(*) FROM items GROUP BY GROUPING SETS ((status), (active), ())
SELECT id, qty FROM items FULL JOIN parts USING (id)
SELECT i.id, l.qty FROM items i LEFT JOIN LATERAL (SELECT qty FROM parts p WHERE p.id = i.id ORDER BY qty DESC LIMIT 1) l ON true
SELECT m, k FROM generate_series(DATE '2026-01-31', DATE '2026-05-01', INTERVAL '1 month') m, generate_series(1, 5, 2) AS g(k)
SELECT generate_series('2026-01-01'::date, '2026-01-03'::date, '1 day')::date
SELECT * FROM (VALUES (1, 1.5, 'a'), (2, 2.25, NULL)) v(a, b, c)
SELECT id FROM items WHERE n > ALL (SELECT qty FROM parts) OR (id, n) NOT IN (SELECT id, qty FROM parts)
SELECT n FROM items EXCEPT ALL SELECT qty FROM parts
(SELECT n FROM items ORDER BY n LIMIT 1) UNION ALL (SELECT qty FROM parts ORDER BY 1 DESC LIMIT 1)
SELECT due FROM items UNION ALL SELECT '2026-01-01'
SELECT 'all' AS label, count(*) FROM items GROUP BY 1
+n, due < 'infinity', coalesce(NULL, 'infinity'::date) > due, seen > '-infinity', status = ANY (ARRAY['open', 'void']::text[]), n = ANY ('{1,7}'::int[])
daterange('2026-01-01', '2026-03-01') @> due, due <@ daterange('2026-01-31', NULL, '(]'), tsrange(due, NULL) @> seen, daterange(NULL, due, '[]') @> DATE '2026-03-01'
seen AT TIME ZONE 'EST', sent AT TIME ZONE 'pst', sent AT TIME ZONE '+02', sent AT TIME ZONE 'UTC-5', sent AT TIME ZONE '-05:00', sent AT TIME ZONE 'EST5EDT', sent AT TIME ZONE 'CET', sent AT TIME ZONE 'america/new_york'
sent >= '2026-03-28 20:00:00-05', TIMESTAMPTZ '2026-03-29 00:00 America/New_York', '2026-03-01T00:30:00+01:00'::timestamptz::date, date_trunc('month', sent, 'America/New_York')
make_timestamp(2026, 3, 1, 4, 5, 6), make_timestamptz(2026, 3, 1, 0, 0, 0, 'America/New_York'), seen + '1 day', due + INTERVAL '1 month' - INTERVAL '1 microsecond', seen - INTERVAL '3 ms'
date_part('year', due) || '-' || lpad(date_part('month', due)::text, 2, '0'), to_char(date_part('month', due), 'FM00')
SELECT status, (array_agg(rate ORDER BY due DESC, id))[1], (array_agg(due ORDER BY id) FILTER (WHERE active))[2] FROM items GROUP BY status
SELECT count(*) FROM items WHERE status IN (VALUES ('open'), ('paid'))
SELECT round(big / 7.0, 2), big / 7.0 * 2, sum(big / 7.0) FROM items GROUP BY big / 7.0
seen - (n || ' days')::interval, due + (id || ' month')::interval
name::char(6)
name::char(6) || '|', concat(name::char(6), '|'), concat_ws('-', name::char(6), 'x'), length(name::char(6))
name::char(6) = 'Ann  ', name::char(6) = name || ' ', name::char(6) = (name || ' ')::varchar(9), name::char(6) = name::char(9), name::char(6) IN ('Ann ', 'x')
name::char(6) = (name || ' ')::varchar, name::char(6) = (name || ' ')::varchar(9)::text
name::char(6) LIKE 'Ann', name::char(6) LIKE 'Ann%', name::char(6) LIKE 'Ann___', name LIKE 'Ann '::char(6)
name::char || '|', name::character(2) || '|', name::character varying || '|', (name || '  ')::varchar(4) || '|', (name || '  ')::char(9)::text || '|'
upper(name::char(6)) || '|', right(name::char(6), 2), lpad(id::char(3), 4, '0'), replace(name::char(6), ' ', '_'), strpos(name::char(6), ' ')
coalesce(name::char(6), 'x ') || '|', coalesce(name::char(6), 'x ') = 'x', coalesce(name::char(6), name || ' ') || '|'
coalesce(name::char(6), 'x') = 'Ann '
nullif(name::char(6), 'Ann ') || '|', CASE name::char(6) WHEN 'Ann ' THEN 1 END, name::char(6) BETWEEN 'Ann ' AND 'Ann '
SELECT count(DISTINCT (name || repeat)::char(9)) FROM items, (VALUES (''), (' ')) AS t(repeat)
SELECT string_agg(name::char(5), '|' ORDER BY id), max(status::char(6)) || '|' FROM items
name || ' ' = name, length(name || ' '), big::varchar(2), due::char(7) || '|', due::char(12) || '|', id::char(3)::int
raises: price::text::int
(' ' || n || ' ')::int, ('+' || id)::bigint, (id || 'e2')::numeric, (id || '.5')::numeric(9), ('.' || id)::float, (id || '.')::numeric
(id || '.4999999999999999')::numeric(9, 0), (id || '.4999999999999')::float
raises: (id || 'x')::numeric
to_char(due, 'YYYYMMDD')::date, seen::text::date, seen::text::timestamp, (due || ' 10:30')::timestamp, (due || 'T10:30:00+02:00')::timestamptz, (due || 'T10:30:00Z')::timestamptz
raises: (to_char(due, 'YYYY-MM') || '-31')::date
(CASE WHEN active THEN ' Yes' ELSE 'of' END)::boolean, sign(id)::text::boolean, 'on'::boolean, active = 'f'
raises: name::boolean
(seen + INTERVAL '500 ms')::text, (seen + INTERVAL '500 ms')::timestamp(0), (seen + INTERVAL '123456 microseconds')::timestamp(3), (sent + INTERVAL '999 ms')::timestamptz(2)
extract(second FROM seen + INTERVAL '750 ms'), extract(epoch FROM seen + INTERVAL '750 ms'), date_part('second', seen + INTERVAL '750 ms'), extract(epoch FROM seen + INTERVAL '750 ms' - due), extract(second FROM seen + INTERVAL '750 ms' - due), extract(epoch FROM due), extract(epoch FROM sent) / 3600
to_char(seen + INTERVAL '750 ms', 'SS'), date_trunc('second', seen + INTERVAL '750 ms')
reverse(name), upper(name || 'ß')
SELECT sum(n) FROM items WHERE id > 9 GROUP BY ROLLUP (status)
