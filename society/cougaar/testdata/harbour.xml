<?xml version="1.0" encoding="UTF-8"?>
<!-- Every plug-in, link and aspect that has a counterpart, and some that have none. -->
<society name="harbour" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="society.xsd">
  <facet region="north"/>
  <vm_parameter>-Dorg.cougaar.demo.mesh.MeshPlugin.delayMillis=20</vm_parameter>
  <host name="quay.example">
    <facet role="Berth"/>
    <node name="Quay">
      <facet role="Customs" shift="night"/>
      <vm_parameter name="-Dorg.cougaar.demo.mesh.MeshPlugin.maxIterations" value="3"/>
      <component class="org.cougaar.mts.rmi.RMILinkProtocol"/>
      <component class="org.cougaar.mts.base.LoopbackLinkProtocol"/>
      <component class="org.cougaar.mts.std.StatisticsAspect"><order>10</order></component>
      <component class="org.cougaar.mts.std.SequenceAspect"/>
      <component class="org.cougaar.mts.std.TraceAspect"/>
      <agent name="Pilot" class="org.cougaar.core.agent.SimpleAgent">
        <facet licence="deep-sea"/>
        <component class="org.cougaar.demo.ping.PingSender">
          <argument name="target" value="Fähre"/>
          <argument name="verbose" value="true"/>
        </component>
        <component class="org.cougaar.demo.ping.PingSender">
          <argument>target=Tug</argument>
        </component>
        <component class="org.cougaar.ping.PingTimerPlugin"><argument>wakeMillis=500</argument></component>
        <component class="org.cougaar.ping.PingAdderPlugin">
          <argument>
            target=Buoy0
          </argument>
          <argument>target2=Buoy2</argument>
          <argument>delayMillis=10</argument>
          <argument>timeoutMillis=30000</argument>
          <argument>startMillis=+250</argument>
          <argument>limit=4</argument>
          <argument>sendFillerSize=1024</argument>
        </component>
      </agent>
      <agent name="Buoy0">
        <component class="org.cougaar.demo.mesh.MeshPlugin"><argument name="targets" value="Buoy[0..3]"/></component>
      </agent>
      <agent name="Buoy1">
        <component class="org.cougaar.demo.mesh.MeshPlugin"><argument name="targets" value="Buoy0, Buoy1"/></component>
      </agent>
    </node>
  </host>
  <host name="spare.example"><facet role="Reserve"/></host>
  <node name="Roads">
    <component class="org.cougaar.mts.rmi.SSLRMILinkProtocol"/>
    <agent name="Buoy2">
      <component class="org.cougaar.demo.mesh.MeshPlugin">
        <argument name="targets" value="Buoy0,Buoy[2]"/>
        <argument name="delayMillis" value="-1"/>
        <argument name="maxIterations" value="3"/>
        <argument name="bloatSize" value="100"/>
      </component>
    </agent>
    <agent name="Fähre">
      <component class="org.cougaar.demo.ping.PingReceiver"/>
      <component class="org.cougaar.demo.community.PingReceiver"/>
    </agent>
    <agent name="Tug">
      <component class="org.cougaar.test.ping.PingSenderPlugin"><argument name="targetAgent" value="Pilot"/></component>
      <component class="org.cougaar.test.ping.PingReceiverPlugin"/>
      <component class="org.cougaar.demo.community.PingSender"><argument name="community-name" value="boats"/></component>
    </agent>
    <agent name="Crane">
      <component class="com.example.HoistPlugin"><argument>40</argument><argument>unit=t</argument></component>
      <component class="org.cougaar.core.wp.server.Server"/>
    </agent>
  </node>
</society>
