SELECT 7 / 2, avg(id), avg(price), sum(price) / 7, max(rate)::numeric FROM items  =>> 3, 2, 2.7, 1.1571, 151
raises: big / n  =>> division by zero
greatest(n, 0), name || 'x', concat(name, 'x'), nvl(n, 1)  =>> 7, Annx, Annx, 7; 0, annx, annx, -7; 0, NULL, NULL, 1; 0, Bo bx, Bo bx, 0
SELECT TOP 1 id FROM items WHERE name = 'Ann ' OR name IS NULL ORDER BY n DESC  =>> 3
SELECT dateadd(month, 1, due), datediff(day, due, seen), trunc(seen), date_part(dow, due), to_char(due, 'YYYY-MM'), convert_timezone('Asia/Tokyo', seen), trunc(getdate()) FROM items WHERE id = 2  =>> 2024-03-29, 731, 2026-03-01, 4, 2024-02, 2026-03-01 09:00:00, 2026-04-15
SELECT listagg(status, ',') WITHIN GROUP (ORDER BY id) FROM items  =>> open,paid,paid,void
SELECT dateadd(year, 1, due), dateadd(month, 12, due), add_months(due, 2), date_part(month, due) / 4, extract(month FROM due) / 4, date_part_year(due) FROM items WHERE id = 2  =>> 2025-03-01, 2025-02-28, 2024-04-30, 0.5, 0, 2024
SELECT convert_timezone('PST', '2008-08-24 09:36:12'), convert_timezone('US/Pacific', '2008-08-24 09:36:12'), convert_timezone('GMT', 'GMT+2', '2014-05-17 12:00:00')  =>> 2008-08-24 01:36:12, 2008-08-24 02:36:12, 2014-05-17 10:00:00
SELECT count(*) FROM items WHERE nvl(active, 0) = 0  =>> 2
refused: SELECT median(price) FROM items  =>> median(price)
refused: convert_timezone('-05:00', seen)  =>> '-05:00'
SELECT len('cat   '), length(name || ' '), char_length('cat   '::varchar(6)) FROM items WHERE id = 1  =>> 6, 4, 6
SELECT len(name::char(6)), name::char(6) || '|', name::char(6) LIKE 'Ann', name::char(6) = name, extract(second FROM t), date_part(second, t) FROM items, (SELECT TIMESTAMP '2009-09-21 11:10:03.189717' AS t) x WHERE id = 1  =>> 3, Ann|, 0, 1, 3, 3.189717
raises: price::varchar::int  =>> cannot read a text as an integer
raises: (name || 'é')::varchar(4)  =>> does not model
SELECT listagg(substring(name, 3, 1) || left(status, id - 1), ',') WITHIN GROUP (ORDER BY id), listagg(left(status, id - 1), ',') WITHIN GROUP (ORDER BY id) FROM items WHERE id < 3  =>> n,np, p
