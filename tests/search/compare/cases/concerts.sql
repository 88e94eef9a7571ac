PRAGMA foreign_keys = ON;
CREATE TABLE "stadium" ("Stadium_ID" int, "Location" text, "Name" text, "Capacity" int, "Average" real, PRIMARY KEY ("Stadium_ID"));
CREATE TABLE "singer" (
"Singer_ID" int, "Name" text, "Country" text, "Song_release_year" text, "Age" int, "Birthday" text, `Net Worth (m)` real, notes,
PRIMARY KEY ("Singer_ID"));
CREATE TABLE "concert" (
"concert_ID" INTEGER PRIMARY KEY AUTOINCREMENT, "Theme" text, "Stadium_ID" text, "Year" text, "Held" DATE, "Takings" text,
FOREIGN KEY ("Stadium_ID") REFERENCES "stadium"("Stadium_ID"));
CREATE TABLE "singer_in_concert" (
"concert_ID" int, "Singer_ID" text, PRIMARY KEY ("concert_ID","Singer_ID"),
FOREIGN KEY ("concert_ID") REFERENCES "concert"("concert_ID"), FOREIGN KEY ("Singer_ID") REFERENCES "singer"("Singer_ID"));
CREATE TABLE tickets (
  id INTEGER PRIMARY KEY, concert_id INT NOT NULL REFERENCES concert, seat TEXT NOT NULL CHECK (seat GLOB '[A-Z][0-9][0-9]'),
  state TEXT NOT NULL, price NUMERIC);
CREATE UNIQUE INDEX one_a_seat ON tickets (concert_id, seat) WHERE state = 'sold';
