SELECT SUM(kwh) AS usage, COUNT(*) AS readings FROM readings WHERE sent_at >= '2026-03-01' AND sent_at < '2026-04-01'
