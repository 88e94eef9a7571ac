-- Constraints of every kind that a policy cannot state.
CREATE TABLE airports (
  code     VARCHAR(3) PRIMARY KEY CHECK (length(code) = 3 AND code = upper(code)),
  name     VARCHAR(50) NOT NULL,
  city     VARCHAR(30),
  country  VARCHAR(2) NOT NULL CHECK (regexp_matches(country, '^[A-Z]{2}$')),
  altitude DOUBLE
);
CREATE TABLE crew (
  crew_id    INTEGER PRIMARY KEY,
  first_name VARCHAR NOT NULL,
  last_name  VARCHAR NOT NULL,
  email      VARCHAR NOT NULL UNIQUE CHECK (email LIKE '%_@_%'),
  boss_id    INTEGER REFERENCES crew (crew_id),
  born       DATE NOT NULL,
  pay        DECIMAL(8, 2) CHECK (pay > 0),
  is_pilot   BOOLEAN NOT NULL,
  photo      BLOB NOT NULL
);
CREATE TABLE flights (
  airline   VARCHAR(2) NOT NULL,
  number    INTEGER NOT NULL CHECK (number % 2 = 1 AND number > 0),
  origin    VARCHAR(3) NOT NULL REFERENCES airports (code),
  dest      VARCHAR(3) NOT NULL REFERENCES airports (code),
  departs   TIME NOT NULL,
  arrives   TIME NOT NULL,
  miles     INTEGER NOT NULL CHECK (miles BETWEEN 50 AND 9000),
  price     DOUBLE,
  PRIMARY KEY (airline, number),
  CHECK (origin <> dest),
  CHECK (arrives > departs)
);
CREATE TABLE legs (
  airline  VARCHAR(2) NOT NULL,
  number   INTEGER NOT NULL,
  day      DATE NOT NULL,
  captain  INTEGER REFERENCES crew (crew_id),
  seats    INTEGER NOT NULL CHECK (seats >= 0),
  sold     INTEGER NOT NULL CHECK (sold >= 0),
  landed   TIMESTAMP,
  PRIMARY KEY (airline, number, day),
  FOREIGN KEY (airline, number) REFERENCES flights (airline, number),
  CHECK (sold <= seats)
);
CREATE TABLE "delay log" (
  airport  VARCHAR(3) REFERENCES airports (code),
  reason   VARCHAR,
  "minutes late" INTEGER
);
