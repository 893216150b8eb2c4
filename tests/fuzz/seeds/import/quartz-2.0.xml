<?xml version="1.0" encoding="GBK"?>
<!DOCTYPE job-scheduling-data [<!ENTITY job "a">]>
<job-scheduling-data>
<pre-processing-commands><delete-jobs-in-group>*</delete-jobs-in-group>
<delete-trigger><name>t</name></delete-trigger></pre-processing-commands>
<processing-directives><overwrite-existing-data>false</overwrite-existing-data></processing-directives>
<schedule><job><name>&job;</name><job-class>x.Report</job-class><job-data-map>
<entry><key>AutoInterruptable</key><value>true</value></entry>
<entry><key>MaxRunTime</key><value>5000</value></entry></job-data-map></job>
<trigger><simple><name>t</name><job-name>a</job-name><start-time>2027-03-01T09:00:00</start-time>
<end-time>2028-03-01T09:00:00Z</end-time><repeat-count>3</repeat-count><repeat-interval>1000</repeat-interval>
<misfire-instruction>MISFIRE_INSTRUCTION_FIRE_NOW</misfire-instruction></simple></trigger>
<trigger><calendar-interval><name>u</name><job-name>b</job-name><priority>1</priority>
<start-time-seconds-in-future>60</start-time-seconds-in-future>
<repeat-interval>5</repeat-interval><repeat-interval-unit>MONTH</repeat-interval-unit></calendar-interval></trigger>
</schedule></job-scheduling-data>
