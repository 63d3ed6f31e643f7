// A profile's figures as words, which the screen and the page share.
#ifndef RUNTIME_TILERUN_PROFILE_WORDS_H
#define RUNTIME_TILERUN_PROFILE_WORDS_H

#include "runtime/tilerun/profile/profile.h"

// As an argument, `as_time(x).text` lasts until the call ends. What is not known is "-".
typedef struct {
  char text[384];
} Words;

Words words(const char *format, ...) FORMATS;
Words as_count(double count);  // 1,234,567
Words as_many(double count, const char *noun);
Words as_scaled(double amount, const char *unit);  // 1.23 GB/s
Words as_bytes(double bytes);
Words as_time(double microseconds);
Words as_percent(double share);
Words as_metric(double value);  // with all its digits

const char *name_of_device(const Profile *profile);
Words name_of_stage(const StageProfile *stage);  // its place in the source, or else its symbol
Words name_of_plan(const PlanProfile *plan);
Words describe_launches(const Profile *profile, const StageProfile *stage);
Words describe_stage(const Profile *profile, const StageProfile *stage);
Words describe_rate(const Profile *profile, const PlanProfile *plan);
Words describe_replay(const Profile *profile);

typedef struct {
  Words place, access, counts[4];  // requests, sectors, the share of their bytes used, conflicts
} LineWords;

LineWords describe_line(const LineTraffic *line);

// One line of a stage's summary. It is empty where nothing is known.
typedef struct {
  const char *label;
  Words (*describe)(const StageProfile *stage);
} Topic;

const Topic *topic(int number);  // NULL past the last

#endif
