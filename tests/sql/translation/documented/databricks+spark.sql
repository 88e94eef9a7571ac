CAST(price AS INT), CAST(price AS DECIMAL), bround(price), n / 2  =>> 10, 11, 11, 3.5; -2, -3, -2, -3.5; NULL, NULL, NULL, NULL; 0, 0, 0, 0
SELECT trunc(due, 'MM'), from_utc_timestamp(sent, 'America/New_York') FROM items WHERE id = 1  =>> 2026-01-01, 2026-03-28 20:30:00
SELECT id FROM items QUALIFY row_number() OVER (ORDER BY n) = 1  =>> 3
refused: date_format(due, 'YYYY-ww')  =>> date_format
refused: CAST(n AS FLOAT)  =>> FLOAT
raises: big / n  =>> division by zero
