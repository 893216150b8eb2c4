<?xml version="1.0" encoding="UTF-8"?>
<job-scheduling-data xmlns="http://www.quartz-scheduler.org/xml/JobSchedulingData" version="2.0">
  <schedule>
    <job>
      <name>count</name>
      <description>Counts its runs</description>
      <!-- A class's module is the file with its last name beside this one: CounterJob.wasm. -->
      <job-class>com.example.CounterJob</job-class>
    </job>
    <trigger>
      <cron>
        <name>every-second</name>
        <job-name>count</job-name>
        <cron-expression>* * * * * ?</cron-expression>
        <time-zone>Europe/Berlin</time-zone>
      </cron>
    </trigger>
  </schedule>
</job-scheduling-data>
