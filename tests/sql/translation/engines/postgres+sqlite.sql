-- MariaDB lacks these.
lag(price, 1, 0) OVER (ORDER BY id), lead(due, 1, '9999-12-31') OVER (ORDER BY id) > due
